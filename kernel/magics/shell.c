// `!command`: the user's own line, run by the user's shell.
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/magics/magic.h"
#include "kernel/process.h"

enum { CHUNK_BYTES = 1 << 16, END_CHECK_MS = 50 };

// Forwards what is waiting. At the pipe's end, takes it out of the poll.
static bool forward(Frontend *frontend, struct pollfd *pipe, StreamName stream) {
    char bytes[CHUNK_BYTES];
    ssize_t size = pipe->fd < 0 ? -1 : read(pipe->fd, bytes, sizeof bytes);
    if (size > 0)
        frontend_stream(frontend, stream, bytes, (size_t)size);
    else if (size == 0)
        pipe->fd = -1;
    return size > 0;
}

// Waits for the shell alone: something that it left in the background may keep the pipes open.
static void follow(Frontend *frontend, const Process *shell) {
    struct pollfd watched[] = {{shell->out, POLLIN, 0},
                               {shell->err, POLLIN, 0},
                               {frontend_interrupt_fd(frontend), POLLIN, 0}};
    for (bool has_ended = false; !has_ended && !frontend_interrupted(frontend);) {
        bool is_silent = watched[0].fd < 0 && watched[1].fd < 0;
        poll(watched, G_N_ELEMENTS(watched), is_silent ? 1 : END_CHECK_MS);
        has_ended = process_has_ended(shell);
        forward(frontend, &watched[0], STREAM_STDOUT);
        forward(frontend, &watched[1], STREAM_STDERR);
    }
}

bool magic_shell(const Invocation *call, Error *err) {
    Frontend *frontend = call->notebook->frontend;
    const char *shell_path =
        g_file_test("/bin/bash", G_FILE_TEST_IS_EXECUTABLE) ? "/bin/bash" : "/bin/sh";
    Process shell;
    if (!process_start(&shell, (const char *const[]){shell_path, "-c", call->line, NULL}, NULL,
                       PROCESS_OUTPUT, err))
        return false;
    follow(frontend, &shell);
    int status = process_finish(&shell);
    if (frontend_interrupted(frontend))
        return error_set(err, ERROR_INTERRUPT, "the command was interrupted");
    // As in IPython, a command that fails does not stop the notebook.
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
        frontend_printf(frontend, STREAM_STDERR, "The command exited with status %d.\n",
                        WEXITSTATUS(status));
    return true;
}
