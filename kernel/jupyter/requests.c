#include "kernel/jupyter/requests.h"

#include "kernel/display/traceback.h"
#include "kernel/jupyter/client.h"
#include "kernel/jupyter/drafts.h"
#include "kernel/session/assist/completeness.h"
#include "kernel/system/version.h"
#include "runtime/shared/error.h"
#include "runtime/shared/json.h"

// An Error in Jupyter's form.

// {"ename", "evalue", "traceback"}, the content of an iopub error.
static json_t *failure_content(const Error *err) {
    g_autofree char *headline = error_headline(err);
    return json_pack("{s:s, s:o, s:o}", "ename", error_name(err->kind), "evalue",
                     json_text(headline), "traceback", traceback_lines(err));
}

// The same with "status": "error", the content of a reply.
static json_t *failure_reply(const Error *err) {
    json_t *reply = failure_content(err);
    json_object_set_new(reply, "status", json_string("error"));
    return reply;
}

// The execute request, from its options to its reply.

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

// Runs the cell, publishes what it shows, and returns the content of the reply.
static json_t *execute_answer(Kernel *kernel, const Message *request) {
    if (kernel->aborting)
        return aborted(kernel);
    Error err = {0};
    return run_cell(kernel, request, &err) ? succeed(kernel, request) : fail(kernel, request, &err);
}

// For a request whose content could not be read.
static json_t *execute_refuse(Kernel *kernel, const Message *request) {
    if (kernel->aborting)
        return aborted(kernel);
    Error err = {0};
    error_set(&err, ERROR_USAGE, "%s", request->fault);
    return fail(kernel, request, &err);
}

// The other requests

// Returns the content of the reply, or NULL for a type that has none.
typedef json_t *Handler(Kernel *kernel, const Message *request);

static json_t *answer_kernel_info(Kernel *kernel G_GNUC_UNUSED,
                                  const Message *request G_GNUC_UNUSED) {
    json_t *language =
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s}", "name", "cuda-cpp", "version", "C++17",
                  "mimetype", "text/x-c++src", "codemirror_mode", "text/x-c++src", "pygments_lexer",
                  "cuda", "file_extension", ".cu");
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:s, s:b, s:[], s:[]}", "status", "ok",
                     "protocol_version", WIRE_PROTOCOL_VERSION, "implementation", "icuda",
                     "implementation_version", ICUDA_VERSION, "language_info", language, "banner",
                     "icuda " ICUDA_VERSION ": cells of CUDA C", "debugger", false, "help_links",
                     "supported_features");
}

// In bytes. Clients count code points, and a missing position is the end.
static size_t cursor_of(const Message *request) {
    const char *code = json_get_string(request->content, "code");
    const json_t *position = json_object_get(request->content, "cursor_pos");
    json_int_t length = g_utf8_strlen(code, -1);
    json_int_t wanted = json_is_integer(position) ? json_integer_value(position) : length;
    return (size_t)(g_utf8_offset_to_pointer(code, CLAMP(wanted, 0, length)) - code);
}

static json_t *answer_complete(Kernel *kernel, const Message *request) {
    drafts_hear_request(kernel, request);
    g_autofree char *before =
        g_strndup(json_get_string(request->content, "code"), cursor_of(request));
    json_t *reply = session_complete(kernel->session, before);
    json_object_update_new(reply, json_pack("{s:s, s:{}}", "status", "ok", "metadata"));
    return reply;
}

static json_t *answer_inspect(Kernel *kernel, const Message *request) {
    drafts_hear_request(kernel, request);
    Frontend frontend = client_begin(kernel->client, request, kernel->execution_count);
    g_autofree char *text = session_inspect(
        kernel->session, frontend, json_get_string(request->content, "code"), cursor_of(request));
    client_end(kernel->client);
    json_t *data = text ? json_pack("{s:o}", "text/plain", json_text(text)) : json_object();
    return json_pack("{s:s, s:b, s:o, s:{}}", "status", "ok", "found", text != NULL, "data", data,
                     "metadata");
}

static json_t *answer_is_complete(Kernel *kernel, const Message *request) {
    drafts_hear_request(kernel, request);
    return completeness_judge(json_get_string(request->content, "code"));
}

static json_t *answer_history(Kernel *kernel, const Message *request) {
    return json_pack("{s:s, s:o}", "status", "ok", "history",
                     history_query(kernel->history, request->content));
}

static json_t *answer_comm_info(Kernel *kernel, const Message *request) {
    const char *target = json_get_string(request->content, "target_name");
    bool is_ours = !*target || g_str_equal(target, DRAFTS_TARGET);
    return json_pack("{s:s, s:o}", "status", "ok", "comms",
                     is_ours ? json_copy(kernel->comms) : json_object());
}

// A page that is closed leaves its comm open, so the oldest gives way.
static json_t *open_comm(Kernel *kernel, const Message *request) {
    enum { MOST_COMMS = 64 };
    g_autofree char *id = g_strdup(json_get_string(request->content, "comm_id"));
    if (g_str_equal(json_get_string(request->content, "target_name"), DRAFTS_TARGET)) {
        json_object_set_new(kernel->comms, id, json_pack("{s:s}", "target_name", DRAFTS_TARGET));
        if (json_object_size(kernel->comms) <= MOST_COMMS)
            return NULL;
        g_free(id);
        id = g_strdup(json_object_iter_key(json_object_iter(kernel->comms)));
        json_object_del(kernel->comms, id);
    }
    messenger_publish(kernel->messenger, request, "comm_close",
                      json_pack("{s:s, s:{}}", "comm_id", id, "data"));
    return NULL;
}

static json_t *hear_comm(Kernel *kernel, const Message *request) {
    drafts_hear_comm(kernel, request);
    return NULL;
}

static json_t *close_comm(Kernel *kernel, const Message *request) {
    json_object_del(kernel->comms, json_get_string(request->content, "comm_id"));
    return NULL;
}

static json_t *answer_interrupt(Kernel *kernel, const Message *request G_GNUC_UNUSED) {
    interrupt_raise(kernel->interrupt);
    return json_pack("{s:s}", "status", "ok");
}

static json_t *answer_shutdown(Kernel *kernel, const Message *request) {
    interrupt_raise_final(kernel->interrupt);
    return json_pack("{s:s, s:b}", "status", "ok", "restart",
                     json_get_bool(request->content, "restart"));
}

static json_t *refuse(Kernel *kernel G_GNUC_UNUSED, const Message *request) {
    return failure_reply(&(Error){ERROR_USAGE, .message = request->fault});
}

typedef enum { SHELL_ONLY, CONTROL_TOO } Reach;

typedef struct {
    const char *type, *reply_type;
    Reach reach; // On control, a handler may use only the messenger and the interrupt.
    Handler *answer;
    Handler *refuse; // For content that cannot be read; NULL to say nothing.
} RequestType;

static const RequestType request_types[] = {
    {"execute_request", "execute_reply", SHELL_ONLY, execute_answer, execute_refuse},
    {"complete_request", "complete_reply", SHELL_ONLY, answer_complete, refuse},
    {"inspect_request", "inspect_reply", SHELL_ONLY, answer_inspect, refuse},
    {"is_complete_request", "is_complete_reply", SHELL_ONLY, answer_is_complete, refuse},
    {"history_request", "history_reply", SHELL_ONLY, answer_history, refuse},
    {"comm_info_request", "comm_info_reply", SHELL_ONLY, answer_comm_info, refuse},
    {"comm_open", NULL, SHELL_ONLY, open_comm, NULL},
    {"comm_msg", NULL, SHELL_ONLY, hear_comm, NULL},
    {"comm_close", NULL, SHELL_ONLY, close_comm, NULL},
    {"kernel_info_request", "kernel_info_reply", CONTROL_TOO, answer_kernel_info, refuse},
    {"interrupt_request", "interrupt_reply", CONTROL_TOO, answer_interrupt, refuse},
    {"shutdown_request", "shutdown_reply", CONTROL_TOO, answer_shutdown, refuse},
};

static const RequestType *find_type(SocketName socket, const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(request_types); i++) {
        const RequestType *type = &request_types[i];
        if (g_str_equal(type->type, name) && (socket == SOCKET_SHELL || type->reach == CONTROL_TOO))
            return type;
    }
    return NULL;
}

static void publish_status(Kernel *kernel, const Message *request, const char *state) {
    messenger_publish(kernel->messenger, request, "status",
                      json_pack("{s:s}", "execution_state", state));
}

static void handle(Kernel *kernel, SocketName socket, const RequestType *type,
                   const Message *request) {
    Handler *handler = request->fault ? type->refuse : type->answer;
    json_t *reply = handler ? handler(kernel, request) : NULL;
    if (reply)
        messenger_reply(kernel->messenger, socket, request, type->reply_type, reply);
}

void requests_serve(Kernel *kernel, SocketName socket, const Message *request) {
    publish_status(kernel, request, "busy");
    const RequestType *type = find_type(socket, request->type);
    if (type)
        handle(kernel, socket, type, request);
    publish_status(kernel, request, "idle"); // Unknown types too: clients wait for this.
}
