// `!command`, %%bash, %%sh and %pip: the user's own text, run by a shell.
#include <string.h>

#include "kernel/magics/command.h"
#include "kernel/magics/magic.h"

// Linux takes no longer argument.
enum { SCRIPT_LIMIT_BYTES = (128 << 10) - 1 };

static bool run_script(const Request *request, const char *shell, const char *script,
                       char **arguments, int *status, Error *err) {
    if (strlen(script) > SCRIPT_LIMIT_BYTES)
        return error_set(err, ERROR_USAGE,
                         "a shell script may hold 128 KiB; save a longer one with %%%%writefile");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, shell, "-c", "--", script, shell, NULL);
    if (arguments)
        g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return command_run(request, (const char *const *)argv, status, err);
}

static bool installs_only_the_plugin(const char *line) {
    return g_regex_match_simple("^(\\S*python[\\d.]*\\s+-m\\s+)?pip[\\d.]*\\s+(-\\S+\\s+)*install"
                                "(\\s+-\\S+)*\\s+[^\\s;&|]*nvcc4jupyter[^\\s;&|]*(\\s+-\\S+)*"
                                "(\\s+#.*)?$",
                                line, G_REGEX_RAW, 0);
}

// As in IPython, a command that fails does not stop the notebook.
static bool run_line(const Request *request, const char *line, Error *err) {
    if (installs_only_the_plugin(line)) {
        frontend_printf(&request->frontend, STREAM_STDOUT,
                        "Nothing to install: the magics of nvcc4jupyter are built in.\n");
        return true;
    }
    const char *shell = g_file_test("/bin/bash", G_FILE_TEST_IS_EXECUTABLE) ? "/bin/bash" : "sh";
    int status = 0;
    if (!run_script(request, shell, line, NULL, &status, err))
        return false;
    if (status != 0)
        frontend_printf(&request->frontend, STREAM_STDERR, "The command exited with status %d.\n",
                        status);
    return true;
}

bool magic_shell(const Invocation *call, Error *err) {
    return run_line(call->request, call->line, err);
}

bool magic_pip(const Invocation *call, Error *err) {
    g_autofree char *line = g_strconcat("python3 -m pip ", call->line, NULL);
    return run_line(call->request, line, err);
}

bool magic_script(const Invocation *call, Error *err) {
    char **word = call->words;
    bool may_fail = *word && g_str_equal(*word, "--no-raise-error");
    word += may_fail;
    if (*word && !g_str_equal(*word++, "-s"))
        return magic_misused(call, err);
    int status = 0;
    if (!run_script(call->request, call->name + strlen("%%"), call->placed_body, word, &status,
                    err))
        return false;
    return status == 0 || may_fail ||
           error_set(err, ERROR_EXIT_STATUS, "the script exited with status %d", status);
}
