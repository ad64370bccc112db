#include "kernel/system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/system/sweeper.h"

enum { LOWEST_PRIORITY = 19, CHUNK_BYTES = 1 << 16 };

typedef struct {
    pid_t parent;
    ProcessFlags flags;
} ChildSetup;

static _Atomic pid_t foreground;
static int passed_on = -1;

// Runs between fork and exec.
static void set_up_child(void *data) {
    const ChildSetup *setup = data;
    if (!(setup->flags & PROCESS_FOREGROUND))
        setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != setup->parent)
        _exit(1);
    if (setup->flags & PROCESS_MERGED_OUTPUT)
        dup2(STDOUT_FILENO, STDERR_FILENO);
    if (setup->flags & PROCESS_BACKGROUND)
        setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
}

static void close_if_open(int fd) {
    if (fd >= 0)
        close(fd);
}

static void set_nonblocking(int fd) {
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_NONBLOCK);
}

bool process_start(Process *process, const char *const *argv, const char *const *environment,
                   ProcessFlags flags, Error *err) {
    *process = (Process){0, -1, -1, -1, -1};
    int ends[2] = {-1, -1};
    if (flags & PROCESS_CHANNEL && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(err, ERROR_USAGE, "cannot start %s: %s", argv[0], g_strerror(errno));

    bool is_foreground = flags & PROCESS_FOREGROUND;
    int *out =
        flags & (PROCESS_OUTPUT | PROCESS_MERGED_OUTPUT) && !is_foreground ? &process->out : NULL;
    int *errors = flags & PROCESS_OUTPUT ? &process->err : NULL;
    GSpawnFlags how = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES |
                      (is_foreground ? G_SPAWN_CHILD_INHERITS_STDIN
                       : out         ? 0
                                     : G_SPAWN_STDOUT_TO_DEV_NULL) |
                      (errors ? 0 : G_SPAWN_STDERR_TO_DEV_NULL);
    ChildSetup setup = {getpid(), flags};
    int own_stderr =
        is_foreground ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, PROCESS_STDERR_FD + 1) : -1;
    const int sources[] = {ends[1], own_stderr, passed_on},
              targets[] = {PROCESS_CHANNEL_FD, PROCESS_STDERR_FD, passed_on};
    g_autoptr(GError) cause = NULL;
    bool started = g_spawn_async_with_pipes_and_fds(
        NULL, argv, environment, how, set_up_child, &setup, -1, -1, -1, sources, targets,
        (ends[1] >= 0) + (own_stderr >= 0) + (own_stderr >= 0 && passed_on >= 0), &process->pid,
        flags & PROCESS_INPUT ? &process->in : NULL, out, errors, &cause);
    close_if_open(ends[1]);
    close_if_open(own_stderr);
    if (!started) {
        close_if_open(ends[0]);
        return error_set(err, ERROR_USAGE, "%s", cause->message);
    }
    if (is_foreground)
        foreground = process->pid;
    else
        sweeper_mind_group(process->pid, true);
    process->channel = ends[0];
    set_nonblocking(process->out);
    set_nonblocking(process->err);
    set_nonblocking(process->in);
    return true;
}

bool process_await(int fd, int interrupt_fd, int patience_ms) {
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = interrupt_fd, .events = POLLIN}};
    return TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), patience_ms)) > 0 && !fds[1].revents;
}

GString *process_read_to_end(const Process *process, size_t most_bytes, int interrupt_fd,
                             int patience_ms) {
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[CHUNK_BYTES];
    ssize_t size;
    do {
        if (!process_await(process->out, interrupt_fd, patience_ms))
            return NULL;
        size = read(process->out, chunk, sizeof chunk);
        if (size > 0 && text->len < most_bytes)
            g_string_append_len(text, chunk, size);
    } while (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR)));
    // The pipe closes just before the exit, and process_finish would kill it in between.
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->pid, &(siginfo_t){0}, WEXITED | WNOWAIT));
    return g_steal_pointer(&text);
}

bool process_has_ended(const Process *process) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

int process_pass_on(int fd) {
    passed_on = fcntl(fd, F_DUPFD_CLOEXEC, PROCESS_STDERR_FD + 1);
    close(fd);
    return passed_on;
}

pid_t process_foreground(void) {
    return foreground;
}

void process_kill(const Process *process) {
    kill(process->pid == foreground ? process->pid : -process->pid, SIGKILL);
}

int process_finish(Process *process) {
    if (!process->pid)
        return 0;
    int status = 0;
    process_kill(process);
    if (process->pid == foreground)
        foreground = 0;
    sweeper_mind_group(process->pid, false);
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    close_if_open(process->channel);
    close_if_open(process->out);
    close_if_open(process->err);
    close_if_open(process->in);
    *process = (Process){0, -1, -1, -1, -1};
    return status;
}

char *process_sibling_path(const char *name) {
    g_autofree char *binary = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(binary ? binary : ".");
    return g_build_filename(folder, name, NULL);
}

// Tools

enum { OUTPUT_LIMIT_MIB = 256 };

char *process_output(const char *const *argv, int highest_status, int interrupt_fd, Error *err) {
    const size_t most_bytes = (size_t)OUTPUT_LIMIT_MIB << 20;
    Process process = {0};
    if (!process_start(&process, argv, NULL, PROCESS_MERGED_OUTPUT, err))
        return NULL;
    g_autoptr(GString) text = process_read_to_end(&process, most_bytes, interrupt_fd, -1);
    int status = process_finish(&process);
    if (!text)
        error_set(err, ERROR_INTERRUPT, "interrupted while %s was running", argv[0]);
    else if (text->len >= most_bytes)
        error_set(err, ERROR_USAGE, "%s printed more than %d MiB", argv[0], OUTPUT_LIMIT_MIB);
    else if (!WIFEXITED(status) || WEXITSTATUS(status) > highest_status)
        error_set(err, ERROR_COMPILE, "%s failed: %.1000s", argv[0], g_strchomp(text->str));
    else
        return g_string_free(g_steal_pointer(&text), false);
    return NULL;
}
