#include "kernel/cli/serve.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "kernel/display/traceback.h"
#include "kernel/jupyter/output.h"
#include "kernel/session/session.h"
#include "kernel/system/sweeper.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/json.h"

enum {
    RETURNS_AT_ONCE = 256,
    QUIET_MS =
        10, // One cell or launch is several requests, and a draft must not come between them.
};

static const struct {
    const char *name;
    AskKind kind;
} asks[] = {{"lend_new", ASK_LEND_NEW},     {"give", ASK_GIVE},
            {"collect", ASK_COLLECT},       {"call", ASK_CALL},
            {"parameters", ASK_PARAMETERS}, {"written", ASK_WRITTEN}};

typedef struct {
    int channel, returns, drafts;
    Output *output;
    Frontend frontend;
    Session *session;
    json_t *draft_version; // NULL if nobody awaits the errors.
    int draft_wait_ms;     // Until the draft is next worked on; -1 is for ever.
} Server;

// Takes `message`. If Python has gone, the next read shows that.
static void send_message(const Server *server, json_t *message, int fd) {
    channel_send(server->channel, message, fd);
    json_decref(message);
}

// The front end

static void send_stream(void *server, StreamName stream, const char *text, size_t size) {
    const char *name = stream == STREAM_STDOUT ? "stdout" : "stderr";
    send_message(server, json_pack("{s:s, s:s%}", "stream", name, "text", text, size), -1);
}

static void write_stream(void *server, StreamName stream, const char *bytes, size_t size) {
    output_write(((Server *)server)->output, stream, bytes, size);
}

static void show(void *server, const json_t *bundle, bool is_result, const char *frame) {
    output_flush(((Server *)server)->output);
    send_message(
        server,
        json_pack("{s:O, s:b, s:s?}", "show", bundle, "is_result", is_result, "frame", frame), -1);
}

static json_t *read_line(void *self) {
    Server *server = self;
    output_flush(server->output);
    send_message(server, json_pack("{s:b}", "input", true), -1);
    json_auto_t *reply = channel_receive(server->channel, NULL);
    json_t *line = json_object_get(reply, "line");
    return json_is_string(line) ? json_incref(line) : NULL;
}

// Drafts

static json_t *offer_draft(Server *server, const json_t *request) {
    session_offer_draft(server->session, json_get_string(request, "code"),
                        json_get_string(request, "label"),
                        json_string_value(json_object_get(request, "id")));
    json_decref(server->draft_version);
    server->draft_version = json_incref(json_object_get(request, "version"));
    return json_object();
}

static void advance_draft(Server *server) {
    json_auto_t *errors = NULL;
    server->draft_wait_ms = session_advance_draft(server->session, &errors);
    if (errors && server->draft_version) {
        json_auto_t *answer = json_pack("{s:O, s:o}", "errors", errors, "version",
                                        g_steal_pointer(&server->draft_version));
        channel_send(server->drafts, answer, -1);
    }
}

// Requests

static json_t *run_cell(Server *server, const json_t *request, Error *err) {
    const json_t *code = json_object_get(request, "code");
    const char *text = json_get_string(request, "code");
    return session_accepts(text, json_string_length(code), err) &&
                   session_execute(server->session, server->frontend, text,
                                   json_get_string(request, "label"),
                                   json_string_value(json_object_get(request, "id")), err)
               ? json_object()
               : NULL;
}

static json_t *run_ask(Server *server, AskKind kind, json_t *request, int *fd, Error *err) {
    g_auto(Answer) answer = {0};
    Ask ask;
    json_object_set_new(request, "kind", json_integer(kind));
    if (!ask_unpack(request, &ask, &answer.store, err) ||
        !session_serve_python(server->session, server->frontend, &ask, &answer, err))
        return NULL;
    uint64_t block_bytes = 0;
    if ((kind == ASK_LEND_NEW || kind == ASK_COLLECT) && answer.loan.key.serial)
        *fd = session_find_block(server->session, answer.loan.block, &block_bytes);
    json_t *packed = answer_pack(kind, &answer);
    json_object_set_new(packed, "block_bytes", json_integer((json_int_t)block_bytes));
    return packed;
}

static json_t *answer_request(Server *server, json_t *request, int *fd, Error *err) {
    if (g_str_equal(json_get_string(request, "ask"), "stand_ins"))
        return session_stand_ins(server->session);
    if (g_str_equal(json_get_string(request, "ask"), "draft"))
        return offer_draft(server, request);
    for (size_t i = 0; i < G_N_ELEMENTS(asks); i++)
        if (g_str_equal(json_get_string(request, "ask"), asks[i].name))
            return run_ask(server, asks[i].kind, request, fd, err);
    return run_cell(server, request, err);
}

static void serve_request(Server *server, json_t *request) {
    Error err = {0};
    int fd = -1;
    json_t *answer = answer_request(server, request, &fd, &err);
    output_end_cell(server->output);
    send_message(server,
                 answer ? json_pack("{s:o}", "answer", answer)
                        : json_pack("{s:s, s:o, s:o}", "error", error_name(err.kind), "text",
                                    json_text(g_strchomp(err.message)), "traceback",
                                    traceback_lines(&err)),
                 fd);
    error_clear(&err);
}

// False at the pipe's end. A worker that is found dead here is reported with the next request.
static bool take_returns(Server *server) {
    LoanKey keys[RETURNS_AT_ONCE];
    ssize_t bytes = read(server->returns, keys, sizeof keys);
    Error err = {0};
    Frontend patient = server->frontend;
    patient.interrupt_fd = -1;
    if (bytes > 0 &&
        !session_serve_python(server->session, patient,
                              &(Ask){ASK_TAKE_BACK, .loans = {keys, (size_t)bytes / sizeof *keys}},
                              NULL, &err))
        frontend_printf(&patient, STREAM_STDERR, "%s: %s\n", error_name(err.kind), err.message);
    error_clear(&err);
    return bytes > 0;
}

// Loans come back first, since the request may need their memory.
static bool serve_next(Server *server) {
    struct pollfd ends[] = {{server->returns, POLLIN, 0}, {server->channel, POLLIN, 0}};
    if (TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), server->draft_wait_ms)) == 0) {
        advance_draft(server);
        return true;
    }
    server->draft_wait_ms = QUIET_MS;
    if (ends[0].revents)
        return take_returns(server);
    json_auto_t *request = channel_receive(server->channel, NULL);
    if (request)
        serve_request(server, request);
    return request;
}

void serve_python(const int descriptors[SERVE_DESCRIPTORS]) {
    for (int i = 0; i < SERVE_DESCRIPTORS; i++)
        fcntl(descriptors[i], F_SETFD, FD_CLOEXEC);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); // A write past `ulimit -f` then fails as one to a full disk does.
    sweeper_start();
    Server server = {descriptors[SERVE_CHANNEL],
                     descriptors[SERVE_RETURNS],
                     descriptors[SERVE_DRAFTS],
                     output_new(send_stream, &server, descriptors[SERVE_INTERRUPT]),
                     {&server, write_stream, show, read_line, descriptors[SERVE_INTERRUPT], false},
                     session_new(SESSION_NOTEBOOK),
                     .draft_wait_ms = -1};
    while (serve_next(&server))
        continue;
    session_free(server.session);
    json_decref(server.draft_version);
    output_free(server.output);
    sweeper_stop();
}
