#include "tests/fuzz/target.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum { OPEN_FOLDERS = 8 };

static char *folder;

// GLib only warns of a call that breaks its rules.
__attribute__((constructor)) static void make_warnings_fatal(void) {
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

const char *target_folder(void) {
    if (folder)
        return folder;
    // g_get_tmp_dir would keep its first answer.
    const char *parent = g_getenv("TMPDIR");
    folder = g_mkdtemp(g_build_filename(parent ? parent : "/tmp", "icuda-fuzz-XXXXXX", NULL));
    g_assert_nonnull(folder);
    setenv("TMPDIR", folder, 1);
    setenv("ICUDA_CACHE_DIR", folder, 1);
    atexit(remove_folder);
    return folder;
}
