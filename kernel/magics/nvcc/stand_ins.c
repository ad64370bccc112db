#include "kernel/magics/nvcc/stand_ins.h"

#include <unistd.h>

#include "kernel/system/scratch.h"

#define FOLDER_VARIABLE "ICUDA_STAND_INS"

static const char *const names[] = {"nvcc",          "nvprof", "ncu", "nsys", "compute-sanitizer",
                                    "cuda-memcheck", NULL};

bool stand_ins_include(const char *name) {
    return g_strv_contains(names, name);
}

char *stand_ins_make(void) {
    Error err = {0};
    char *folder = scratch_make_plain(NULL, &err);
    error_clear(&err);
    g_autofree char *icuda = g_file_read_link("/proc/self/exe", NULL);
    for (const char *const *name = names; folder && *name; name++) {
        g_autofree char *link = g_build_filename(folder, *name, NULL);
        if (!icuda || symlink(icuda, link) != 0)
            scratch_remove(g_steal_pointer(&folder));
    }
    return folder;
}

char **stand_ins_put_first(char **environment, const char *folder) {
    g_autofree char *path = g_strconcat(folder, ":", g_environ_getenv(environment, "PATH"), NULL);
    environment = g_environ_setenv(environment, "PATH", path, true);
    return g_environ_setenv(environment, FOLDER_VARIABLE, folder, true);
}

void stand_ins_leave_path(void) {
    const char *folder = g_getenv(FOLDER_VARIABLE);
    if (!folder || !*folder || !g_getenv("PATH"))
        return;
    g_autoptr(GString) path = g_string_new(g_getenv("PATH"));
    g_autofree char *entry = g_strconcat(folder, ":", NULL);
    g_string_replace(path, entry, "", 0);
    g_setenv("PATH", path->str, true);
    g_unsetenv(FOLDER_VARIABLE);
}
