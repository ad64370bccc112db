#include "kernel/jupyter/execute.h"

#include "kernel/jupyter/client.h"
#include "kernel/jupyter/failure.h"
#include "runtime/shared/json.h"

// A cell outside the history is In[0], so that it is never mistaken for one inside.
enum { UNNUMBERED = 0 };

static bool is_silent(const Message *request) {
    return json_get_bool(request->content, "silent");
}

// For the options that hold by default, and never for a silent request.
static bool has_option(const Message *request, const char *option) {
    return !is_silent(request) && !json_is_false(json_object_get(request->content, option));
}

// The text of a cell or an expression; NULL if it is refused, and then it is neither echoed nor
// kept.
static const char *source_text(const json_t *source, Error *err) {
    const char *text = source ? json_string_value(source) : "";
    if (!text)
        error_set(err, ERROR_USAGE, "code must be a string");
    return text && session_accepts(text, json_string_length(source), err) ? text : NULL;
}

static Frontend without_output(const Kernel *kernel) {
    return (Frontend){.interrupt_fd = interrupt_fd(kernel->interrupt)};
}

static bool execute(Kernel *kernel, Frontend frontend, const char *code, int number, const char *id,
                    Error *err) {
    g_autofree char *label = g_strdup_printf("In[%d]", number);
    return session_is_farewell(kernel->session, code) ||
           session_execute(kernel->session, frontend, code, label, id, err);
}

static bool run_shown(Kernel *kernel, const Message *request, const char *code, int number,
                      Error *err) {
    messenger_publish(
        kernel->messenger, request, "execute_input",
        json_pack("{s:s, s:i}", "code", code, "execution_count", kernel->execution_count));
    Frontend frontend = client_begin(kernel->client, request, kernel->execution_count);
    bool ok = execute(kernel, frontend, code, number, request->cell_id, err);
    if (!client_end(kernel->client) && ok)
        return error_set(err, ERROR_INTERRUPT, "the cell ran to its end, but its output was cut");
    return ok;
}

static bool run_cell(Kernel *kernel, const Message *request, Error *err) {
    const char *code = source_text(json_object_get(request->content, "code"), err);
    if (!code)
        return false;
    if (is_silent(request))
        return execute(kernel, without_output(kernel), code, UNNUMBERED, NULL, err);
    if (!has_option(request, "store_history"))
        return run_shown(kernel, request, code, UNNUMBERED, err);
    int number = ++kernel->execution_count;
    bool ok = run_shown(kernel, request, code, number, err);
    history_add(kernel->history, number, code, client_result_text(kernel->client));
    return ok;
}

static json_t *evaluate(Kernel *kernel, const json_t *expression) {
    Error err = {0};
    const char *text = source_text(expression, &err);
    json_auto_t *bundle =
        text ? session_evaluate(kernel->session, without_output(kernel), text, &err) : NULL;
    if (!bundle && err.kind != ERROR_NONE) {
        json_t *failure = failure_reply(&err);
        error_clear(&err);
        return failure;
    }
    json_t *value = client_complete_bundle(bundle);
    json_object_set_new(value, "status", json_string("ok"));
    return value;
}

static json_t *payloads_for(const Kernel *kernel, const Message *request) {
    if (!session_is_farewell(kernel->session, json_get_string(request->content, "code")))
        return json_array();
    return json_pack("[{s:s, s:b}]", "source", "ask_exit", "keepkernel", false);
}

static json_t *succeed(Kernel *kernel, const Message *request) {
    json_t *values = json_object(), *expression;
    const char *name;
    json_object_foreach (json_object_get(request->content, "user_expressions"), name, expression)
        json_object_set_new(values, name, evaluate(kernel, expression));
    return json_pack("{s:s, s:i, s:o, s:o}", "status", "ok", "execution_count",
                     kernel->execution_count, "user_expressions", values, "payload",
                     payloads_for(kernel, request));
}

static void set_aside_waiting_requests(Kernel *kernel) {
    for (Message *waiting; (waiting = messenger_receive(kernel->messenger, SOCKET_SHELL));)
        g_queue_push_tail(&kernel->behind_failure, waiting);
}

// Clears `err`.
static json_t *fail(Kernel *kernel, const Message *request, Error *err) {
    // This comes first: what a client sends once it knows of the failure must run.
    if (has_option(request, "stop_on_error"))
        set_aside_waiting_requests(kernel);
    if (!is_silent(request))
        messenger_publish(kernel->messenger, request, "error", failure_content(err));
    json_t *reply = failure_reply(err);
    json_object_set_new(reply, "execution_count", json_integer(kernel->execution_count));
    error_clear(err);
    return reply;
}

static json_t *aborted(const Kernel *kernel) {
    return json_pack("{s:s, s:i}", "status", "aborted", "execution_count", kernel->execution_count);
}

json_t *execute_answer(Kernel *kernel, const Message *request) {
    if (kernel->aborting)
        return aborted(kernel);
    Error err = {0};
    return run_cell(kernel, request, &err) ? succeed(kernel, request) : fail(kernel, request, &err);
}

json_t *execute_refuse(Kernel *kernel, const Message *request) {
    if (kernel->aborting)
        return aborted(kernel);
    Error err = {0};
    error_set(&err, ERROR_USAGE, "%s", request->fault);
    return fail(kernel, request, &err);
}
