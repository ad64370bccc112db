#include "kernel/system/scratch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "kernel/system/sweeper.h"

#define PLAIN_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-+"

bool scratch_report(const char *folder, int cause, Error *err) {
    error_set(err, ERROR_USAGE, "cannot write working files in %s: %s", folder, g_strerror(cause));
    error_add_line(err, "  Make room there and run the cell again. ICUDA_CACHE_DIR and TMPDIR "
                        "choose the folders that a kernel uses.");
    return false;
}

char *scratch_make(const char *parent, Error *err) {
    g_autofree char *absolute = g_canonicalize_filename(parent ? parent : g_get_tmp_dir(), NULL);
    g_autofree char *folder = g_build_filename(absolute, "icuda-scratch-XXXXXX", NULL);
    if (!g_mkdtemp(folder)) {
        scratch_report(absolute, errno, err);
        return NULL;
    }
    sweeper_mind_folder(folder);
    return g_steal_pointer(&folder);
}

char *scratch_make_plain(const char *preferred, Error *err) {
    const char *const parents[] = {preferred, g_get_tmp_dir()};
    for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
        g_autofree char *real = parents[i] ? realpath(parents[i], NULL) : NULL;
        if (real && !real[strspn(real, PLAIN_CHARACTERS)])
            return scratch_make(real, err);
    }
    return scratch_make(P_tmpdir, err);
}

void scratch_remove(char *folder) {
    if (!folder)
        return;
    sweeper_remove_folder(folder);
    g_free(folder);
}

bool scratch_write_bytes(const char *path, const char *bytes, size_t size, Error *err) {
    if (g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        return true;
    int cause = errno;
    g_autofree char *folder = g_path_get_dirname(path), *parent = g_path_get_dirname(folder);
    return scratch_report(parent, cause, err);
}

char *scratch_write(const char *folder, const char *name, const char *text, Error *err) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return scratch_write_bytes(path, text, strlen(text), err) ? g_steal_pointer(&path) : NULL;
}

bool scratch_is_full(const char *folder) {
    enum { LEAST_FREE_BYTES = 64 << 10 };
    struct statvfs disk;
    if (!folder || statvfs(folder, &disk) != 0)
        return false;
    return (disk.f_blocks && disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES) ||
           (disk.f_files && !disk.f_favail);
}
