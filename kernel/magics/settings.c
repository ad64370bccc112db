// How code is built and run from here on: %device, %flags, %seed, %check and %%check.
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "kernel/display/inventory_view.h"
#include "kernel/magics/files.h"
#include "kernel/magics/magic.h"
#include "kernel/magics/tune/tune.h"
#include "kernel/notebook/journal.h"

static bool list_devices(const Request *request, Error *err) {
    g_auto(Answer) answer = {0};
    if (!request_ask(request, &(Ask){.kind = ASK_DEVICES}, &answer, err))
        return false;
    frontend_display(&request->frontend, inventory_view_devices(&answer.devices));
    return true;
}

bool magic_device(const Invocation *call, Error *err) {
    guint64 device = 0;
    if (call->word_count == 0)
        return list_devices(call->request, err);
    if (!g_ascii_string_to_unsigned(call->words[0], 10, 0, G_MAXINT, &device, NULL))
        return error_set(err, ERROR_USAGE, "%%device takes a device's number, not %s",
                         call->words[0]);
    if (!request_ask(call->request, &(Ask){ASK_SELECT_DEVICE, .select_device = (int)device}, NULL,
                     err))
        return false;
    g_autofree char *code = g_strdup_printf("cudaSetDevice(%d);", (int)device);
    journal_add_statement(call->request, code);
    return true;
}

bool magic_flags(const Invocation *call, Error *err) {
    Compiler *compiler = call->request->notebook->compiler;
    bool clears = call->word_count == 1 && g_str_equal(call->words[0], "--clear");

    if (call->word_count > 0)
        return compiler_set_flags(compiler, (const char *const *)call->words + clears, err);
    g_autofree char *flags = g_strjoinv(" ", (char **)compiler_flags(compiler));
    frontend_printf(&call->request->frontend, STREAM_STDOUT, "%s\n",
                    *flags ? flags : "No flags are set.");
    return true;
}

bool magic_seed(const Invocation *call, Error *err) {
    guint64 seed;
    if (!g_ascii_string_to_unsigned(call->words[0], 10, 0, G_MAXUINT64, &seed, NULL))
        return error_set(err, ERROR_USAGE, "%%seed takes a whole number from 0 to 2^64 - 1, not %s",
                         call->words[0]);
    call->request->notebook->random_key = (RandomKey){.seed = seed};
    return true;
}

bool magic_check(const Invocation *call, Error *err) {
    Notebook *notebook = call->request->notebook;
    if (call->word_count == 0)
        frontend_printf(&call->request->frontend, STREAM_STDOUT, "Checking is %s.\n",
                        check_level_name(notebook->check));
    else if (!check_level_parse(call->words[0], &notebook->check))
        return error_set(err, ERROR_USAGE, "%%check takes on, full or off, not %s", call->words[0]);
    return true;
}

bool magic_check_cell(const Invocation *call, Error *err) {
    Request checking = *call->request;
    checking.checks_fully = true;
    return call->run_cell(&checking, call->placed_body, err);
}

bool magic_profile_cell(const Invocation *call, Error *err) {
    Request profiling = *call->request;
    profiling.is_profiled = true;
    return call->run_cell(&profiling, call->placed_body, err);
}

// %cd, %pwd and %env. They change the kernel's own process, which every later child takes after,
// and then the worker that is running already.

static bool tell_worker(const Request *request, const char *name, const char *value,
                        const char *folder, Error *err) {
    return request_ask(request, &(Ask){ASK_SURROUNDINGS, .surroundings = {name, value, folder}},
                       NULL, err);
}

bool magic_pwd(const Invocation *call, Error *err) {
    (void)err;
    g_autofree char *folder = g_get_current_dir();
    frontend_printf(&call->request->frontend, STREAM_STDOUT, "%s\n", folder);
    return true;
}

bool magic_cd(const Invocation *call, Error *err) {
    bool is_quiet = call->word_count > 0 && g_str_equal(call->words[0], "-q");
    g_autofree char *given = g_strjoinv(" ", call->words + is_quiet);
    const char *wanted = g_str_equal(given, "-") ? g_getenv("OLDPWD") : *given ? given : "~";
    if (!wanted)
        return error_set(err, ERROR_USAGE, "%%cd: there is no previous folder");
    g_autofree char *target = files_expand_home(wanted), *previous = g_get_current_dir();
    if (chdir(target) != 0)
        return error_set(err, ERROR_USAGE, "%%cd: %s: %s", target, g_strerror(errno));
    g_autofree char *folder = g_get_current_dir();
    g_setenv("OLDPWD", previous, true);
    g_setenv("PWD", folder, true);
    return tell_worker(call->request, "PWD", folder, folder, err) &&
           (is_quiet || magic_pwd(call, err));
}

// Notebooks get shared with their output, so the list leaves out what looks like a secret.
static void list_variables(const Frontend *frontend) {
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        bool is_secret = g_regex_match_simple("key|token|secret|passw|credential", *name,
                                              G_REGEX_CASELESS | G_REGEX_RAW, 0);
        frontend_printf(frontend, STREAM_STDOUT, "%s=%s\n", *name,
                        is_secret ? "<hidden>" : g_getenv(*name));
    }
}

static bool show_variable(const Frontend *frontend, const char *name, Error *err) {
    if (!g_getenv(name))
        return error_set(err, ERROR_USAGE, "the environment has no variable %s", name);
    frontend_printf(frontend, STREAM_STDOUT, "%s\n", g_getenv(name));
    return true;
}

bool magic_env(const Invocation *call, Error *err) {
    const Frontend *frontend = &call->request->frontend;
    if (!*call->line) {
        list_variables(frontend);
        return true;
    }
    g_autofree char *name = g_strndup(call->line, strcspn(call->line, "= \t"));
    const char *value = call->line + strlen(name);
    if (!*value)
        return show_variable(frontend, name, err);
    value += strspn(value, " \t");
    value += *value == '=';
    value += strspn(value, " \t");
    if (!*name || !g_setenv(name, value, true))
        return magic_misused(call, err);
    frontend_printf(frontend, STREAM_STDOUT, "env: %s=%s\n", name, value);
    return tell_worker(call->request, name, value, "", err);
}

// The magics that time a whole cell: %time, %%time and %%tune.

static void show_wall_time(const Invocation *call, gint64 start_us) {
    double ms = (double)(g_get_monotonic_time() - start_us) / 1e3;
    frontend_printf(&call->request->frontend, STREAM_STDOUT,
                    "Wall time: %.4g %s, compiling included\n", ms < 1e3 ? ms : ms / 1e3,
                    ms < 1e3 ? "ms" : "s");
}

bool magic_time(const Invocation *call, Error *err) {
    gint64 start_us = g_get_monotonic_time();
    bool ok = call->body ? call->run_cell(call->request, call->placed_body, err)
                         : magic_run_instead(call, call->line, err);
    if (ok)
        show_wall_time(call, start_us);
    return ok;
}

bool magic_tune(const Invocation *call, Error *err) {
    return tune_run(call->request, call->line, call->placed_body, err);
}
