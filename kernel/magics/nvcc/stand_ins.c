#include "kernel/magics/nvcc/stand_ins.h"

#include <unistd.h>

#include "kernel/system/process.h"
#include "kernel/system/scratch.h"

#define FOLDER_VARIABLE "ICUDA_STAND_INS"

static const char *const names[] = {"nvcc",          "nvprof", "ncu", "nsys", "compute-sanitizer",
                                    "cuda-memcheck", NULL};

bool stand_ins_include(const char *name) {
    return g_strv_contains(names, name) ||
           strstr(name, "g++"); // Only the hook leads here from g++.
}

// NULL if it is missing, or LD_PRELOAD cannot hold its path.
static char *find_hook(void) {
    g_autofree char *hook = process_sibling_path("libicuda-hook.so");
    bool is_usable =
        !strpbrk(hook, " :") && g_utf8_validate(hook, -1, NULL) && access(hook, R_OK) == 0;
    return is_usable ? g_steal_pointer(&hook) : NULL;
}

static bool add_link(const char *folder, const char *name) {
    g_autofree char *icuda = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *link = g_build_filename(folder, name, NULL);
    return icuda && symlink(icuda, link) == 0;
}

// Build tools remember nvcc's path, and find the toolkit by it. So where the hook can catch the
// real one, nothing goes before it.
char *stand_ins_make(void) {
    Error err = {0};
    char *folder = scratch_make_plain(NULL, &err);
    error_clear(&err);
    g_autofree char *hook = find_hook(), *nvcc = g_find_program_in_path("nvcc");
    bool ok = folder && add_link(folder, "icuda-hooked");
    for (const char *const *name = names; ok && *name; name++)
        ok = (hook && nvcc && g_str_equal(*name, "nvcc")) || add_link(folder, *name);
    if (!ok)
        scratch_remove(g_steal_pointer(&folder));
    return folder;
}

json_t *stand_ins_entries(const char *folder) {
    json_t *entries = json_pack("{s:s, s:s}", "PATH", folder, FOLDER_VARIABLE, folder);
    g_autofree char *hook = find_hook();
    if (!hook)
        return entries;
    json_object_set_new(entries, "LD_PRELOAD", json_string(hook));
    // A program with AddressSanitizer would refuse to start behind any preloaded library.
    json_object_set_new(entries, "ASAN_OPTIONS", json_string("verify_asan_link_order=0"));
    return entries;
}

static void remove_entry(const char *variable, const char *entry) {
    g_auto(GStrv) list = g_strsplit(g_getenv(variable) ? g_getenv(variable) : "", ":", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **each = list; *each; each++)
        if (!g_str_equal(*each, entry))
            g_strv_builder_add(builder, *each);
    g_auto(GStrv) rest = g_strv_builder_end(builder);
    g_autofree char *value = g_strjoinv(":", rest);
    if (*rest)
        g_setenv(variable, value, true);
    else
        g_unsetenv(variable);
}

// A notebook that another's command runs has the folders of both.
void stand_ins_leave(void) {
    const char *given = g_getenv(FOLDER_VARIABLE);
    g_auto(GStrv) folders = g_strsplit(given ? given : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        json_auto_t *entries = stand_ins_entries(*folder);
        const char *name;
        json_t *entry;
        json_object_foreach (entries, name, entry)
            remove_entry(name, json_string_value(entry));
    }
}
