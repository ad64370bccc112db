#include "kernel/magics/command.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/magics/nvcc/stand_ins.h"
#include "kernel/system/process.h"
#include "kernel/system/readers.h"
#include "kernel/system/sweeper.h"

enum { CHUNK_BYTES = 1 << 16, END_CHECK_MS = 50, INPUT_CHECK_US = 40000, SIGNALLED_STATUS = 128 };

static char *search_path(const Notebook *notebook) {
    static const char *const beside_headers[] = {"../bin", "../../../bin"};
    const char *given = g_getenv("PATH"), *headers = notebook->toolkit->include_folders[0];
    GString *path = g_string_new(given ? given : "/usr/local/bin:/usr/bin:/bin");
    for (size_t i = 0; headers && i < G_N_ELEMENTS(beside_headers); i++) {
        g_autofree char *folder = g_canonicalize_filename(beside_headers[i], headers);
        g_autofree char *nvcc = g_build_filename(folder, "nvcc", NULL);
        if (g_file_test(nvcc, G_FILE_TEST_IS_EXECUTABLE))
            g_string_append_printf(path, ":%s", folder);
    }
    g_autofree char *icuda = process_sibling_path("icuda"), *own = g_path_get_dirname(icuda);
    g_string_append_printf(path, ":%s", own); // For `icuda run`.
    return g_string_free(path, FALSE);
}

char *command_find(const Notebook *notebook, const char *name) {
    g_autofree char *path = search_path(notebook);
    g_auto(GStrv) folders = g_strsplit(path, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *file = g_build_filename(*folder, name, NULL);
        if (g_file_test(file, G_FILE_TEST_IS_REGULAR) && access(file, X_OK) == 0)
            return g_canonicalize_filename(file, NULL);
    }
    return NULL;
}

// Reads once, and forwards unless `frontend` is NULL. At the pipe's end, takes it out of the poll.
static ssize_t forward(const Frontend *frontend, struct pollfd *pipe, StreamName stream) {
    char bytes[CHUNK_BYTES];
    ssize_t size = pipe->fd < 0 ? -1 : read(pipe->fd, bytes, sizeof bytes);
    if (size > 0 && frontend)
        frontend_stream(frontend, stream, bytes, (size_t)size);
    else if (size == 0)
        pipe->fd = -1;
    return size;
}

// All that is in the pipe now, and no more: a background job may write for ever.
static void forward_rest(const Frontend *frontend, struct pollfd *pipe, StreamName stream) {
    int waiting = 0;
    ioctl(pipe->fd, FIONREAD, &waiting);
    for (ssize_t size = 1; size > 0 && waiting >= 0; waiting -= (int)size)
        size = forward(frontend, pipe, stream);
}

static void end_input(Process *process) {
    if (process->in >= 0)
        close(process->in);
    process->in = -1;
}

// Prompts for a line once the command waits for one. `unsent` is what the pipe had no room for.
static void feed(const Frontend *frontend, Process *process, struct pollfd *pipes,
                 GString *unsent) {
    if (unsent->len == 0 && readers_are_waiting(process->pid, process->in)) {
        forward_rest(frontend, &pipes[0], STREAM_STDOUT);
        forward_rest(frontend, &pipes[1], STREAM_STDERR);
        json_auto_t *line = frontend->read_line(frontend->self);
        if (line)
            g_string_append_c(g_string_append_len(unsent, json_string_value(line),
                                                  (gssize)json_string_length(line)),
                              '\n');
        else if (!frontend_interrupted(frontend))
            end_input(process);
    }
    ssize_t size = unsent->len ? write(process->in, unsent->str, unsent->len) : 0;
    g_string_erase(unsent, 0, MAX(size, 0));
}

// Returns whether something else still holds the pipes open.
static bool follow(const Frontend *frontend, Process *process) {
    g_autoptr(GString) unsent = g_string_new(NULL);
    gint64 fed_us = g_get_monotonic_time();
    struct pollfd watched[] = {
        {process->out, POLLIN, 0}, {process->err, POLLIN, 0}, {frontend->interrupt_fd, POLLIN, 0}};
    while (!process_has_ended(process) && !frontend_interrupted(frontend)) {
        bool is_silent = watched[0].fd < 0 && watched[1].fd < 0;
        poll(watched, G_N_ELEMENTS(watched), is_silent ? 1 : END_CHECK_MS);
        forward(frontend, &watched[0], STREAM_STDOUT);
        forward(frontend, &watched[1], STREAM_STDERR);
        if (process->in >= 0 && g_get_monotonic_time() - fed_us >= INPUT_CHECK_US) {
            feed(frontend, process, watched, unsent);
            fed_us = g_get_monotonic_time();
        }
    }
    end_input(process);
    forward_rest(frontend, &watched[0], STREAM_STDOUT);
    forward_rest(frontend, &watched[1], STREAM_STDERR);
    return watched[0].fd >= 0 || watched[1].fd >= 0;
}

static void end_group(int signal_number G_GNUC_UNUSED) {
    kill(0, SIGKILL);
}

// A forked child that joins the jobs' process group. It empties their pipes, so that they neither
// block nor get SIGPIPE, and ends them however the kernel ends.
static _Noreturn void mind_jobs(const Process *process, pid_t kernel) {
    if (setpgid(0, process->pid) != 0 && setpgid(0, 0) != 0)
        _exit(1);
    sigset_t none;
    sigemptyset(&none);
    signal(SIGHUP, end_group);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    if (getppid() != kernel)
        end_group(SIGHUP);
    struct pollfd pipes[] = {{dup2(process->out, 0), POLLIN, 0},
                             {dup2(process->err, 1), POLLIN, 0}};
    closefrom(2);
    for (;;) {
        poll(pipes, G_N_ELEMENTS(pipes), -1);
        forward(NULL, &pipes[0], STREAM_STDOUT);
        forward(NULL, &pipes[1], STREAM_STDERR);
    }
}

json_t *command_stand_ins(Notebook *notebook) {
    if (!notebook->may_have_gpu && !notebook->stand_ins)
        notebook->stand_ins = stand_ins_make();
    return notebook->stand_ins ? stand_ins_entries(notebook->stand_ins) : json_object();
}

static char **make_environment(Notebook *notebook) {
    g_autofree char *path = search_path(notebook);
    char **environment = g_environ_setenv(g_get_environ(), "PATH", path, true);
    json_auto_t *entries = command_stand_ins(notebook);
    const char *name;
    json_t *entry;
    json_object_foreach (entries, name, entry) {
        g_autofree char *list =
            g_strjoin(":", json_string_value(entry), g_environ_getenv(environment, name), NULL);
        environment = g_environ_setenv(environment, name, list, true);
    }
    return environment;
}

bool command_run(const Request *request, const char *const *argv, int *status, Error *err) {
    g_auto(GStrv) environment = make_environment(request->notebook);
    bool prompts = request->frontend.read_line && readers_can_be_seen();
    Process process;
    if (!process_start(&process, argv, (const char *const *)environment,
                       PROCESS_OUTPUT | (prompts ? PROCESS_INPUT : 0), err))
        return false;
    bool pipes_are_held = follow(&request->frontend, &process);
    if (frontend_interrupted(&request->frontend)) {
        process_finish(&process);
        return error_set(err, ERROR_INTERRUPT, "the command was interrupted");
    }
    int ending = 0;
    while (waitpid(process.pid, &ending, 0) < 0 && errno == EINTR)
        continue;
    *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : SIGNALLED_STATUS + WTERMSIG(ending);
    pid_t kernel = getpid();
    if ((pipes_are_held || kill(-process.pid, 0) == 0) && fork() == 0)
        mind_jobs(&process, kernel);
    sweeper_mind_group(process.pid, false);
    close(process.out);
    close(process.err);
    return true;
}
