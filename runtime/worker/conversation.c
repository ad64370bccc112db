#include "runtime/worker/conversation.h"

#include <unistd.h>

#include "runtime/base/uplink.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/host_libraries.h"

static struct {
    RequestServer *server;
    pid_t worker_pid;
    // Whoever holds the turn may read the channel. The first thread keeps it between requests,
    // since the kernel is not listening then.
    GRecMutex turn;
    GMutex sending;
} channel;

static void send_message(const char *kind, json_t *body, int fd) {
    json_t *message = json_pack("{s:o}", kind, body);
    g_mutex_lock(&channel.sending);
    bool sent = channel_send(WIRE_CHANNEL_FD, message, fd);
    g_mutex_unlock(&channel.sending);
    json_decref(message);
    if (!sent)
        _exit(1);
}

static void reply(json_t *answer, Error *err) {
    host_libraries_flush();
    send_message(answer ? "answer" : "error", answer ? answer : error_to_json(err), -1);
    error_clear(err);
}

// Serves the requests that come first, and returns the reply.
static json_t *await_reply(void) {
    for (;;) {
        json_t *message = channel_receive(WIRE_CHANNEL_FD, NULL);
        if (!message)
            _exit(1);
        const json_t *request = json_object_get(message, "request");
        if (!request)
            return message;
        Error err = {0};
        reply(channel.server(request, &err), &err);
        json_decref(message);
    }
}

static json_t *call(json_t *request, Error *err) {
    if (conversation_is_forked()) {
        json_decref(request);
        error_set(err, ERROR_UNSUPPORTED, "a forked process cannot reach the notebook");
        return NULL;
    }
    host_libraries_flush();
    g_rec_mutex_lock(&channel.turn);
    send_message("request", request, -1);
    json_t *message = await_reply();
    g_rec_mutex_unlock(&channel.turn);

    json_t *answer = json_incref(json_object_get(message, "answer"));
    if (!answer)
        error_from_json(err, json_object_get(message, "error"));
    json_decref(message);
    return answer;
}

static void notify(json_t *note, int fd) {
    if (conversation_is_forked())
        json_decref(note);
    else
        send_message("note", note, fd);
}

void conversation_start(RequestServer *serve) {
    channel.server = serve;
    channel.worker_pid = getpid();
    g_rec_mutex_lock(&channel.turn);
    uplink_install((Uplink){call, notify});
}

void conversation_serve(void) {
    for (json_t *message; (message = channel_receive(WIRE_CHANNEL_FD, NULL));) {
        Error err = {0};
        g_rec_mutex_unlock(&channel.turn);
        json_t *answer = channel.server(json_object_get(message, "request"), &err);
        g_rec_mutex_lock(&channel.turn);
        reply(answer, &err);
        json_decref(message);
    }
}

void conversation_conclude(Error *err) {
    g_rec_mutex_lock(&channel.turn);
    reply(err->kind ? NULL : answer_pack(ASK_RUN, &(Answer){0}), err);
    for (;;)
        pause();
}

void conversation_abandon(const Error *err) {
    send_message("fatal", error_to_json(err), -1);
    for (;;)
        pause();
}

bool conversation_is_forked(void) {
    return getpid() != channel.worker_pid;
}
