#include "kernel/jupyter/server.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "kernel/jupyter/client.h"
#include "kernel/jupyter/drafts.h"
#include "kernel/jupyter/kernel.h"
#include "kernel/jupyter/requests.h"

// The thread that listens while a cell runs: to the control socket, to SIGINT and SIGTERM, and for
// the end of the client that started the kernel.

typedef struct Control Control;

enum { LAUNCHER_CHECK_MS = 500, SHUTDOWN_LIMIT_S = 10 };

struct Control {
    Kernel *kernel;
    int signal_fd;
    pid_t launcher; // The client's process; 0 if it is not watched.
    bool launcher_is_parent;
    GThread *thread;
};

static sigset_t reserved_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

// Keeps the signals for the control thread. Call it before any thread exists.
static void control_reserve_signals(void) {
    sigset_t signals = reserved_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGINT, SIG_DFL); // A background job starts with it ignored, which children would keep.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); // A write past `ulimit -f` then fails as one to a full disk does.
}

static bool process_exists(pid_t pid) {
    return kill(pid, 0) == 0 || errno != ESRCH;
}

// From inside a container the launcher may not be visible at all, which does not mean it has gone.
static pid_t find_launcher(void) {
    const char *text = g_getenv("JPY_PARENT_PID");
    guint64 pid = 0;
    bool named = text && g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &pid, NULL);
    return named && process_exists((pid_t)pid) ? (pid_t)pid : 0;
}

static bool launcher_has_gone(const Control *control) {
    if (control->launcher_is_parent) // This sees through a zombie, and a number used again.
        return getppid() != control->launcher;
    return control->launcher && !process_exists(control->launcher);
}

static void obey_signals(Control *control) {
    struct signalfd_siginfo info;
    while (read(control->signal_fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGINT)
            interrupt_raise(control->kernel->interrupt);
        else
            interrupt_raise_final(control->kernel->interrupt);
    }
}

static void *listen_until_final(void *data) {
    Control *control = data;
    Kernel *kernel = control->kernel;
    while (!interrupt_is_final(kernel->interrupt)) {
        messenger_wait(kernel->messenger, SOCKET_CONTROL, control->signal_fd,
                       control->launcher ? LAUNCHER_CHECK_MS : -1);
        Message *request = messenger_receive(kernel->messenger, SOCKET_CONTROL);
        obey_signals(control);
        if (request) {
            requests_serve(kernel, SOCKET_CONTROL, request);
            message_free(request);
        }
        if (launcher_has_gone(control))
            interrupt_raise_final(kernel->interrupt);
    }
    alarm(SHUTDOWN_LIMIT_S); // There may be no client left to kill a kernel that is stuck.
    return NULL;
}

static Control *control_start(Kernel *kernel) {
    sigset_t signals = reserved_signals();
    Control *control = g_new(Control, 1);
    *control = (Control){.kernel = kernel,
                         .signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                         .launcher = find_launcher()};
    control->launcher_is_parent = control->launcher && control->launcher == getppid();
    control->thread = g_thread_new("control", listen_until_final, control);
    return control;
}

// Only once the kernel's interrupt is final.
static void control_stop(Control *control) {
    kill(getpid(), SIGTERM); // Wakes the thread if the shutdown came on shell.
    g_thread_join(control->thread);
    close(control->signal_fd);
    g_free(control);
}

// The main thread

static Message *next_request(Kernel *kernel) {
    kernel->aborting = !g_queue_is_empty(&kernel->behind_failure);
    if (kernel->aborting)
        return g_queue_pop_head(&kernel->behind_failure);
    return messenger_receive(kernel->messenger, SOCKET_SHELL);
}

static void serve_shell(Kernel *kernel) {
    while (!interrupt_is_final(kernel->interrupt)) {
        Message *request = next_request(kernel);
        if (!request) {
            messenger_wait(kernel->messenger, SOCKET_SHELL, interrupt_fd(kernel->interrupt),
                           drafts_advance(kernel));
            continue;
        }
        interrupt_begin_request(kernel->interrupt);
        requests_serve(kernel, SOCKET_SHELL, request);
        interrupt_end_request(kernel->interrupt);
        message_free(request);
    }
    g_queue_clear_full(&kernel->behind_failure, (GDestroyNotify)message_free);
}

bool server_run(const char *connection_file, Error *err) {
    control_reserve_signals();
    Kernel kernel = {.messenger = messenger_open(connection_file, err)};
    if (!kernel.messenger)
        return false;
    messenger_publish(kernel.messenger, NULL, "status",
                      json_pack("{s:s}", "execution_state", "starting"));
    kernel.interrupt = interrupt_new();
    Control *control = control_start(&kernel);
    kernel.client = client_new(kernel.messenger, kernel.interrupt);
    kernel.history = history_new();
    kernel.comms = json_object();
    kernel.session = session_new(SESSION_NOTEBOOK);

    serve_shell(&kernel);

    control_stop(control);
    session_free(kernel.session);
    history_free(kernel.history);
    json_decref(kernel.comms);
    json_decref(kernel.last_draft);
    json_decref(kernel.draft_answer);
    client_free(kernel.client);
    interrupt_free(kernel.interrupt);
    messenger_close(kernel.messenger);
    return true;
}
