// %cd, %pwd and %env. They change the kernel's own process, which every later child takes after,
// and then the worker that is running already.
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "kernel/magics/files.h"
#include "kernel/magics/magic.h"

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
