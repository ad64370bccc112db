#include "runtime/base/draft.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *new_name(const Draft *draft) {
    g_autofree char *folder = g_path_get_dirname(draft->target);
    g_autofree char *unique = g_uuid_string_random();
    return g_strconcat(folder, "/.icuda-", unique, NULL);
}

bool draft_open(Draft *draft, const char *target) {
    struct stat old;
    *draft = (Draft){.fd = -1, .target = target, .replaces = stat(target, &old) == 0};
    if (draft->replaces && access(target, W_OK) != 0)
        return false;
    g_autofree char *folder = g_path_get_dirname(target);
    draft->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (draft->fd < 0) {
        draft->name = new_name(draft);
        draft->fd = open(draft->name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    }
    if (draft->fd >= 0 && draft->replaces)
        fchmod(draft->fd, old.st_mode & ACCESSPERMS); // Some file systems have no permissions.
    return draft->fd >= 0;
}

static bool give_name(Draft *draft) {
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", draft->fd);
    draft->name = new_name(draft);
    return linkat(AT_FDCWD, source, AT_FDCWD, draft->name, AT_SYMLINK_FOLLOW) == 0;
}

bool draft_publish(Draft *draft) {
    // A network file system may say that it is full only when a descriptor is closed.
    if (close(dup(draft->fd)) != 0 || (draft->replaces && fsync(draft->fd) != 0) ||
        (!draft->name && !give_name(draft)) || rename(draft->name, draft->target) != 0)
        return false;
    g_clear_pointer(&draft->name, g_free);
    return true;
}

void draft_close(Draft *draft) {
    if (draft->fd >= 0)
        close(draft->fd);
    if (draft->name)
        unlink(draft->name);
    g_free(draft->name);
}
