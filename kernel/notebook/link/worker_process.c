#include "kernel/notebook/link/worker_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/messages.h"

// Finding it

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
char *worker_process_find_binary(const Toolkit *toolkit, Error *err) {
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

// Running it

_Static_assert((int)PROCESS_CHANNEL_FD == (int)WIRE_CHANNEL_FD, "where the worker looks for it");
_Static_assert((int)PROCESS_STDERR_FD == (int)WIRE_STDERR_FD, "where the worker looks for it");

enum {
    INTERRUPT_PERIOD_MS = 1,
    INTERRUPT_PATIENCE_US = 1000000,
    EXIT_CHECK_PERIOD_MS = 100, // Only without an `exit_fd`.
    STALL_LIMIT_S = 20,         // In the middle of one message.
    UNFINISHED_LINE_MS = 50,
    READ_BYTES = 1 << 16,
};

bool worker_process_start(WorkerProcess *worker, const Toolkit *toolkit, bool is_foreground,
                          Error *err) {
    g_autofree char *path = worker_process_find_binary(toolkit, err);
    const char *argv[] = {path, NULL};
    *worker = (WorkerProcess){.exit_fd = -1};
    if (!path ||
        !process_start(&worker->process, argv, NULL,
                       PROCESS_CHANNEL | PROCESS_OUTPUT | (is_foreground ? PROCESS_FOREGROUND : 0),
                       err))
        return false;
    worker->exit_fd = (int)syscall(SYS_pidfd_open, worker->process.pid, 0);
    struct timeval limit = {.tv_sec = STALL_LIMIT_S};
    setsockopt(worker->process.channel, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(worker->process.channel, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    return true;
}

// Only what is there now, so that a thread that never stops printing cannot hold the kernel here.
static void forward(WorkerProcess *worker, const Frontend *frontend, StreamName stream) {
    int fd = stream == STREAM_STDOUT ? worker->process.out : worker->process.err, waiting = 0;
    if (fd < 0 || ioctl(fd, FIONREAD, &waiting) != 0)
        return;
    char bytes[READ_BYTES];
    for (ssize_t got; waiting > 0 && (got = read(fd, bytes, sizeof bytes)) > 0;) {
        waiting -= (int)got;
        if (stream == STREAM_STDOUT)
            frontend_stream(frontend, stream, bytes, (size_t)got);
        else
            assert_filter_feed(&worker->asserts, bytes, (size_t)got, frontend);
    }
}

static void forward_both(WorkerProcess *worker, const Frontend *frontend) {
    forward(worker, frontend, STREAM_STDOUT);
    forward(worker, frontend, STREAM_STDERR);
}

void worker_process_drain(WorkerProcess *worker, const Frontend *frontend) {
    forward_both(worker, frontend);
    assert_filter_flush(&worker->asserts, frontend);
}

// A cell may close its stdout, and the pipe would then wake every poll.
static void close_if_finished(int *fd, short events) {
    if (events && !(events & POLLIN)) {
        close(*fd);
        *fd = -1;
    }
}

// False once the worker has had long enough.
static bool press_interrupt(WorkerProcess *worker) {
    int64_t now_us = g_get_monotonic_time();
    if (!worker->give_up_at_us)
        worker->give_up_at_us = now_us + INTERRUPT_PATIENCE_US;
    tgkill(worker->process.pid, worker->process.pid, WIRE_INTERRUPT_SIGNAL);
    return now_us < worker->give_up_at_us;
}

WorkerEvent worker_process_wait(WorkerProcess *worker, const Frontend *frontend) {
    Process *process = &worker->process;
    for (;;) {
        bool interrupted = frontend_interrupted(frontend);
        if (interrupted && !press_interrupt(worker))
            return WORKER_IGNORES_INTERRUPT;
        enum { CHANNEL, OUT, ERR, EXIT, INTERRUPT };
        struct pollfd watched[] = {
            [CHANNEL] = {process->channel, POLLIN, 0},
            [OUT] = {process->out, POLLIN, 0},
            [ERR] = {process->err, POLLIN, 0},
            [EXIT] = {worker->exit_fd, POLLIN, 0},
            [INTERRUPT] = {interrupted ? -1 : frontend->interrupt_fd, POLLIN, 0},
        };
        int idle_ms = worker->exit_fd < 0 ? EXIT_CHECK_PERIOD_MS : -1;
        if (assert_filter_holds_text(&worker->asserts))
            idle_ms = UNFINISHED_LINE_MS;
        int ready =
            poll(watched, G_N_ELEMENTS(watched), interrupted ? INTERRUPT_PERIOD_MS : idle_ms);

        // Whatever poll saw of the pipes, output that came before a message is in them by now.
        forward_both(worker, frontend);
        if (ready == 0 || watched[CHANNEL].revents)
            assert_filter_flush(&worker->asserts, frontend);
        close_if_finished(&process->out, watched[OUT].revents);
        close_if_finished(&process->err, watched[ERR].revents);
        if (watched[CHANNEL].revents)
            return WORKER_HAS_MESSAGE;
        if (worker->exit_fd < 0 ? process_has_ended(process) : watched[EXIT].revents != 0)
            return WORKER_HAS_ENDED;
    }
}

void worker_process_kill(WorkerProcess *worker) {
    kill(worker->process.pid, SIGKILL);
    siginfo_t info;
    while (waitid(P_PID, (id_t)worker->process.pid, &info, WEXITED | WNOWAIT) != 0 &&
           errno == EINTR)
        continue;
    fcntl(worker->process.channel, F_SETFL, O_NONBLOCK); // A child of its may hold the other end.
}

static void describe_end(const char *subject, int status, Error *err) {
    if (WIFEXITED(status)) {
        error_set(err, ERROR_EXIT_STATUS, "%s exited with status %d", subject, WEXITSTATUS(status));
        err->status = WEXITSTATUS(status);
        return;
    }
    int number = WTERMSIG(status);
    const char *name = sigabbrev_np(number);
    error_set(err, ERROR_HOST_CRASH, "%s was ended by signal SIG%s (%s)%s", subject,
              name ? name : "RT", g_strsignal(number),
              number == SIGKILL ? ", perhaps because the machine ran out of memory" : "");
    err->status = -number;
}

void worker_process_finish(WorkerProcess *worker, const char *name, Error *err) {
    if (!worker->process.pid)
        return;
    int status = process_finish(&worker->process);
    assert_filter_clear(&worker->asserts);
    if (worker->exit_fd >= 0)
        close(worker->exit_fd);
    if (err)
        describe_end(name, status, err);
}
