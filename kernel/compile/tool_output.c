#include "kernel/compile/tool_output.h"

#include <sys/wait.h>

#include "kernel/system/process.h"

enum { OUTPUT_LIMIT_MIB = 256 };

char *tool_output(const char *const *argv, int highest_status, int interrupt_fd, Error *err) {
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
