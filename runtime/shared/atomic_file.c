#include "runtime/shared/atomic_file.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *new_name(const AtomicFile *file) {
    g_autofree char *folder = g_path_get_dirname(file->target);
    g_autofree char *unique = g_uuid_string_random();
    return g_strconcat(folder, "/.icuda-", unique, NULL);
}

bool atomic_file_open(AtomicFile *file, const char *target) {
    struct stat old;
    *file = (AtomicFile){.fd = -1, .target = target, .replaces = stat(target, &old) == 0};
    if (file->replaces && access(target, W_OK) != 0)
        return false;
    g_autofree char *folder = g_path_get_dirname(target);
    file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (file->fd < 0) {
        file->name = new_name(file);
        file->fd = open(file->name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    }
    if (file->fd >= 0 && file->replaces)
        fchmod(file->fd, old.st_mode & ACCESSPERMS); // Some file systems have no permissions.
    return file->fd >= 0;
}

static bool give_name(AtomicFile *file) {
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", file->fd);
    file->name = new_name(file);
    return linkat(AT_FDCWD, source, AT_FDCWD, file->name, AT_SYMLINK_FOLLOW) == 0;
}

bool atomic_file_publish(AtomicFile *file) {
    // A network file system may say that it is full only when a descriptor is closed.
    if (close(dup(file->fd)) != 0 || (file->replaces && fsync(file->fd) != 0) ||
        (!file->name && !give_name(file)) || rename(file->name, file->target) != 0)
        return false;
    g_clear_pointer(&file->name, g_free);
    return true;
}

void atomic_file_close(AtomicFile *file) {
    if (file->fd >= 0)
        close(file->fd);
    if (file->name)
        unlink(file->name);
    g_free(file->name);
}
