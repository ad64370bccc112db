#include "kernel/magics/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/atomic_file.h"

char *files_expand_home(const char *path) {
    const char *home = g_getenv("HOME");
    bool is_at_home = path[0] == '~' && (!path[1] || path[1] == '/');
    return is_at_home ? g_strconcat(home ? home : g_get_home_dir(), path + 1, NULL)
                      : g_strdup(path);
}

static bool write_all(int fd, const char *text) {
    for (size_t left = strlen(text); left > 0;) {
        ssize_t size = write(fd, text, left);
        if (size < 0)
            return false;
        text += size;
        left -= (size_t)size;
    }
    return true;
}

// Both return an errno, or 0.
static int append(const char *path, const char *text, const struct stat *old) {
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int cause = write_all(fd, text) ? 0 : errno;
    if (cause && ftruncate(fd, old->st_size) != 0)
        cause = errno;
    close(fd);
    return cause;
}

static int replace(const char *path, const char *text) {
    AtomicFile draft;
    bool ok =
        atomic_file_open(&draft, path) && write_all(draft.fd, text) && atomic_file_publish(&draft);
    int cause = ok ? 0 : errno;
    atomic_file_close(&draft);
    return cause;
}

bool files_write(const char *path, const char *text, bool appends, Error *err) {
    g_autofree char *real = realpath(path, NULL);
    struct stat old;
    bool exists = real && stat(real, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return error_set(err, ERROR_USAGE, "cannot write %s: it is not a plain file", path);
    int cause = exists && appends ? append(real, text, &old) : replace(exists ? real : path, text);
    return !cause || error_set(err, ERROR_USAGE, "cannot write %s: %s", path, g_strerror(cause));
}
