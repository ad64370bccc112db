#include "kernel/compile/folder_alias.h"

#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

const char *folder_alias(const char *folder) {
    static GData *descriptors; // By folder.
    int fd = strchr(folder, '"') ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return folder;
    int kept = GPOINTER_TO_INT(g_datalist_get_data(&descriptors, folder));
    if (kept) { // The folder may have been made anew since.
        dup3(fd, kept, O_CLOEXEC);
        close(fd);
    } else {
        g_datalist_set_data(&descriptors, folder, GINT_TO_POINTER(kept = fd));
    }
    g_autofree char *alias = g_strdup_printf("/proc/%d/fd/%d", getpid(), kept);
    return g_intern_string(alias);
}
