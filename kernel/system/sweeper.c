#include "kernel/system/sweeper.h"

#include <errno.h>
#include <ftw.h>
#include <glib.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// A note is one packet: '+' or '-', then a group's number or a folder's absolute path.
enum { NOTE_BYTES = PATH_MAX + 2, OPEN_FOLDERS = 8, REMOVAL_TRIES = 100, REMOVAL_PAUSE_US = 20000 };

static int sweeper_fd = -1;

// Returns at the socket's end, which comes however the kernel ends.
static GHashTable *gather_notes(int fd) {
    GHashTable *minded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char note[NOTE_BYTES];
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(fd, note, sizeof note - 1))) > 0;) {
        note[size] = '\0';
        if (note[0] == '+')
            g_hash_table_add(minded, g_strdup(note + 1));
        else
            g_hash_table_remove(minded, note + 1);
    }
    return minded;
}

static int remove_one(const char *path, const struct stat *info G_GNUC_UNUSED,
                      int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED) {
    remove(path);
    return 0;
}

// A process that has just been killed may still finish making a file.
static void remove_folder(const char *path) {
    for (int i = 0; i < REMOVAL_TRIES; i++) {
        sweeper_remove_folder(path);
        if (access(path, F_OK) != 0)
            return;
        g_usleep(REMOVAL_PAUSE_US);
    }
}

static void sweep(GHashTable *minded) {
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(minded, NULL);
    for (char **name = names; *name; name++) {
        guint64 group = 0;
        if (g_ascii_string_to_unsigned(*name, 10, 2, INT_MAX, &group, NULL))
            kill(-(pid_t)group, SIGKILL);
    }
    for (char **name = names; *name; name++)
        if (g_path_is_absolute(*name))
            remove_folder(*name);
}

// Clients kill the kernel's process group, or all its descendants, so the sweeper is in neither.
static _Noreturn void become_sweeper(int fd) {
    setsid();
    if (fork() != 0)
        _exit(0);
    prctl(PR_SET_NAME, "icuda-sweeper");
    signal(SIGTERM, SIG_IGN); // A job scheduler sends it to every process.
    dup2(fd, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    sweep(gather_notes(STDIN_FILENO));
    _exit(0);
}

void sweeper_start(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        become_sweeper(ends[1]);
    }
    close(ends[1]);
    sweeper_fd = ends[0];
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

void sweeper_stop(void) {
    if (sweeper_fd < 0)
        return;
    shutdown(sweeper_fd, SHUT_WR);
    TEMP_FAILURE_RETRY(recv(sweeper_fd, &(char){0}, 1, 0));
    close(sweeper_fd);
    sweeper_fd = -1;
}

static void tell(const char *subject, bool minds) {
    g_autofree char *note = g_strconcat(minds ? "+" : "-", subject, NULL);
    if (sweeper_fd >= 0 && strlen(note) < NOTE_BYTES) // A path cut short would be another's.
        TEMP_FAILURE_RETRY(send(sweeper_fd, note, strlen(note), MSG_NOSIGNAL));
}

void sweeper_mind_group(pid_t group, bool minds) {
    g_autofree char *number = g_strdup_printf("%d", group);
    tell(number, minds);
}

void sweeper_mind_folder(const char *path) {
    tell(path, true);
}

void sweeper_remove_folder(const char *path) {
    nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    tell(path, false);
}
