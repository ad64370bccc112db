#include "kernel/compile/tool_output.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/compile/compiler_pool.h"
#include "kernel/system/process.h"

enum { OUTPUT_LIMIT_MIB = 256, CHUNK_BYTES = 1 << 16 };

static bool read_all(const char *name, int fd, int interrupt_fd, GString *text, Error *err) {
    char chunk[CHUNK_BYTES];
    while (compiler_wait_readable(fd, interrupt_fd, err)) {
        ssize_t count = read(fd, chunk, sizeof chunk);
        if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
            return true;
        g_string_append_len(text, chunk, MAX(count, 0));
        if (text->len >> 20 >= OUTPUT_LIMIT_MIB)
            return error_set(err, ERROR_USAGE, "%s printed more than %d MiB", name,
                             OUTPUT_LIMIT_MIB);
    }
    return false;
}

char *tool_output(const char *const *argv, int highest_status, int interrupt_fd, Error *err) {
    Process process = {0};
    if (!process_start(&process, argv, NULL, PROCESS_MERGED_OUTPUT, err))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    bool ok = read_all(argv[0], process.out, interrupt_fd, text, err);
    if (ok) { // It closes its output a moment before it ends.
        siginfo_t ended;
        while (waitid(P_PID, (id_t)process.pid, &ended, WEXITED | WNOWAIT) < 0 && errno == EINTR)
            continue;
    }
    int status = process_finish(&process);
    if (ok && (!WIFEXITED(status) || WEXITSTATUS(status) > highest_status))
        ok = error_set(err, ERROR_COMPILE, "%s failed: %.1000s", argv[0], g_strchomp(text->str));
    return ok ? g_string_free(g_steal_pointer(&text), false) : NULL;
}
