#include "kernel/notebook/link/worker_binary.h"

#include "kernel/system/process.h"

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };

static char *binary_for(int major) {
    g_autofree char *name = g_strdup_printf("icuda-worker-%d", major);
    g_autofree char *path = process_sibling_path(name);
    return g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) ? g_steal_pointer(&path) : NULL;
}

static void report_mismatch(const Toolkit *toolkit, const char *built_for, Error *err) {
    error_set(err, ERROR_UNSUPPORTED,
              "the toolkit in %s is CUDA %d.%d, and this icuda was built for CUDA %s",
              toolkit->include_folders[0], toolkit->major, toolkit->minor, built_for);
    error_add_line(err, "  Set CUDA_HOME to a toolkit of that version, and restart the kernel.");
    if (toolkit->major >= OLDEST_MAJOR && toolkit->major <= NEWEST_MAJOR)
        error_add_line(err, "  Or build icuda again with this toolkit.");
}

// Without a toolkit no cell compiles, so any worker will do for what is left.
char *worker_binary_find(const Toolkit *toolkit, Error *err) {
    g_autoptr(GString) built_for = g_string_new(NULL);
    for (int major = OLDEST_MAJOR; major <= NEWEST_MAJOR; major++) {
        g_autofree char *path = binary_for(major);
        if (path && (major == toolkit->major || !toolkit->major))
            return g_steal_pointer(&path);
        if (path)
            g_string_append_printf(built_for, "%s%d", built_for->len ? " or " : "", major);
    }
    if (built_for->len) {
        report_mismatch(toolkit, built_for->str, err);
        return NULL;
    }
    error_set(err, ERROR_USAGE, "there is no icuda-worker beside icuda");
    error_add_line(err, "  Build or install icuda again.");
    return NULL;
}
