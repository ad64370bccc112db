#include "kernel/system/readers.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// NULL if the thread has gone, or is not ours to look at.
static char *read_about(const char *thread, const char *name) {
    g_autofree char *path = g_build_filename(thread, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

bool readers_can_be_seen(void) {
    g_autofree char *call = read_about("/proc/thread-self", "syscall"),
                    *children = read_about("/proc/thread-self", "children");
    return call && children;
}

// The file has "running", or the number of the call and then its arguments.
static bool thread_reads(const char *thread, const struct stat *pipe) {
    g_autofree char *call = read_about(thread, "syscall");
    char *rest = call;
    long number = call ? strtol(call, &rest, 10) : 0;
    if (rest == call || (number != SYS_read && number != SYS_readv && number != SYS_splice))
        return false;
    g_autofree char *path = g_strdup_printf("%s/fd/%lu", thread, strtoul(rest, NULL, 16));
    struct stat source;
    return stat(path, &source) == 0 && source.st_dev == pipe->st_dev &&
           source.st_ino == pipe->st_ino;
}

static bool family_reads(long pid, const struct stat *pipe) {
    g_autofree char *folder = g_strdup_printf("/proc/%ld/task", pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        g_autofree char *thread = g_build_filename(folder, name, NULL);
        if (thread_reads(thread, pipe))
            return true;
        g_autofree char *children = read_about(thread, "children");
        char *rest = children;
        for (long child; rest && (child = strtol(rest, &rest, 10)) > 0;)
            if (family_reads(child, pipe))
                return true;
    }
    return false;
}

// While the pipe holds something, a reader that seems blocked is about to wake.
bool readers_are_waiting(pid_t root, int fd) {
    struct stat pipe;
    int unread = 0;
    return ioctl(fd, FIONREAD, &unread) == 0 && unread == 0 && fstat(fd, &pipe) == 0 &&
           family_reads(root, &pipe);
}
