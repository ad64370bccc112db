#include "kernel/jupyter/requests.h"

#include "kernel/jupyter/client.h"
#include "kernel/jupyter/execute.h"
#include "kernel/jupyter/failure.h"
#include "kernel/session/assist/completeness.h"
#include "kernel/system/version.h"
#include "runtime/shared/json.h"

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
    g_autofree char *before =
        g_strndup(json_get_string(request->content, "code"), cursor_of(request));
    json_t *reply = session_complete(kernel->session, before);
    json_object_update_new(reply, json_pack("{s:s, s:{}}", "status", "ok", "metadata"));
    return reply;
}

static json_t *answer_inspect(Kernel *kernel, const Message *request) {
    Frontend frontend = client_begin(kernel->client, request, kernel->execution_count);
    g_autofree char *text = session_inspect(
        kernel->session, frontend, json_get_string(request->content, "code"), cursor_of(request));
    client_end(kernel->client);
    json_t *data = text ? json_pack("{s:o}", "text/plain", json_text(text)) : json_object();
    return json_pack("{s:s, s:b, s:o, s:{}}", "status", "ok", "found", text != NULL, "data", data,
                     "metadata");
}

static json_t *answer_is_complete(Kernel *kernel G_GNUC_UNUSED, const Message *request) {
    return completeness_judge(json_get_string(request->content, "code"));
}

static json_t *answer_history(Kernel *kernel, const Message *request) {
    return json_pack("{s:s, s:o}", "status", "ok", "history",
                     history_query(kernel->history, request->content));
}

static json_t *answer_comm_info(Kernel *kernel G_GNUC_UNUSED,
                                const Message *request G_GNUC_UNUSED) {
    return json_pack("{s:s, s:{}}", "status", "ok", "comms");
}

// There are no comm targets.
static json_t *close_comm(Kernel *kernel, const Message *request) {
    const char *id = json_get_string(request->content, "comm_id");
    messenger_publish(kernel->messenger, request, "comm_close",
                      json_pack("{s:s, s:{}}", "comm_id", id, "data"));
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
    {"comm_open", NULL, SHELL_ONLY, close_comm, NULL},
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
