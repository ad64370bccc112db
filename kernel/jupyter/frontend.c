#include "kernel/jupyter/frontend_owner.h"

#include "kernel/jupyter/output.h"
#include "runtime/shared/json.h"

#define END_OF_INPUT "\x04" // What consoles send for Ctrl-D.

struct Frontend {
    Messenger *messenger;
    const Interrupt *interrupt;
    Output *streams;
    const Message *request; // NULL while nothing is to be shown.
    int execution_count;
    char *result_text;
    GHashTable *display_ids; // Of this request's frames, by their names.
    bool is_muted, holds_interrupt;
};

static void publish_stream(void *context, StreamName stream, const char *text, size_t size) {
    Frontend *frontend = context;
    const char *name = stream == STREAM_STDOUT ? "stdout" : "stderr";
    messenger_publish(frontend->messenger, frontend->request, "stream",
                      json_pack("{s:s, s:s%}", "name", name, "text", text, size));
}

Frontend *frontend_new(Messenger *messenger, const Interrupt *interrupt) {
    Frontend *frontend = g_new(Frontend, 1);
    *frontend = (Frontend){.messenger = messenger, .interrupt = interrupt};
    frontend->streams = output_new(publish_stream, frontend, interrupt_fd(interrupt));
    frontend->display_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return frontend;
}

void frontend_free(Frontend *frontend) {
    output_free(frontend->streams);
    g_free(frontend->result_text);
    g_hash_table_unref(frontend->display_ids);
    g_free(frontend);
}

void frontend_begin(Frontend *frontend, const Message *request, int execution_count) {
    frontend->request = request;
    frontend->execution_count = execution_count;
    g_clear_pointer(&frontend->result_text, g_free);
    g_hash_table_remove_all(frontend->display_ids);
}

bool frontend_end(Frontend *frontend) {
    bool whole = output_end_cell(frontend->streams);
    frontend->request = NULL;
    return whole;
}

const char *frontend_result_text(const Frontend *frontend) {
    return frontend->result_text;
}

void frontend_stream(Frontend *frontend, StreamName stream, const char *bytes, size_t size) {
    if (frontend->request && !frontend->is_muted && size > 0)
        output_write(frontend->streams, stream, bytes, size);
}

void frontend_printf(Frontend *frontend, StreamName stream, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    frontend_stream(frontend, stream, text, strlen(text));
}

json_t *frontend_complete_bundle(json_t *bundle) {
    json_t *complete = json_pack("{s:{}, s:{}}", "data", "metadata");
    json_object_update(complete, bundle);
    json_decref(bundle);
    return complete;
}

static void show(Frontend *frontend, const char *type, json_t *content) {
    if (!frontend->request || frontend->is_muted) {
        json_decref(content);
        return;
    }
    output_flush(frontend->streams);
    messenger_publish(frontend->messenger, frontend->request, type, content);
}

void frontend_display(Frontend *frontend, json_t *bundle) {
    show(frontend, "display_data", frontend_complete_bundle(bundle));
}

// An id is random, since a client remembers those of a kernel that has since been restarted.
void frontend_display_frame(Frontend *frontend, const char *name, json_t *bundle) {
    bool is_first = !g_hash_table_contains(frontend->display_ids, name);
    if (is_first)
        g_hash_table_insert(frontend->display_ids, g_strdup(name), g_uuid_string_random());
    const char *id = g_hash_table_lookup(frontend->display_ids, name);
    json_t *content = frontend_complete_bundle(bundle);
    json_object_set_new(content, "transient", json_pack("{s:s}", "display_id", id));
    show(frontend, is_first ? "display_data" : "update_display_data", content);
}

void frontend_result(Frontend *frontend, json_t *bundle) {
    json_t *content = frontend_complete_bundle(bundle);
    json_object_set_new(content, "execution_count", json_integer(frontend->execution_count));
    g_free(frontend->result_text);
    frontend->result_text =
        g_strdup(json_get_string(json_object_get(content, "data"), "text/plain"));
    show(frontend, "execute_result", content);
}

static json_t *await_input(Frontend *frontend) {
    json_t *value = NULL;
    while (!value && !frontend_interrupted(frontend)) {
        messenger_wait(frontend->messenger, SOCKET_STDIN, frontend_interrupt_fd(frontend), -1);
        Message *reply = messenger_receive(frontend->messenger, SOCKET_STDIN);
        if (!reply)
            continue;
        if (g_str_equal(reply->type, "input_reply")) {
            value = json_object_get(reply->content, "value");
            value = json_is_string(value) ? json_incref(value) : json_string(END_OF_INPUT);
        }
        message_free(reply);
    }
    return value;
}

json_t *frontend_read_line(Frontend *frontend) {
    if (!frontend->request || !json_get_bool(frontend->request->content, "allow_stdin") ||
        frontend_interrupted(frontend))
        return NULL;
    // An answer to a prompt that was interrupted is not an answer to this one.
    for (Message *stale; (stale = messenger_receive(frontend->messenger, SOCKET_STDIN));)
        message_free(stale);
    output_flush(frontend->streams);
    messenger_reply(frontend->messenger, SOCKET_STDIN, frontend->request, "input_request",
                    json_pack("{s:s, s:b}", "prompt", "", "password", false));
    json_auto_t *line = await_input(frontend);
    return line && !g_str_equal(json_string_value(line), END_OF_INPUT) ? json_incref(line) : NULL;
}

int frontend_interrupt_fd(const Frontend *frontend) {
    return frontend->holds_interrupt ? -1 : interrupt_fd(frontend->interrupt);
}

bool frontend_interrupted(const Frontend *frontend) {
    return !frontend->holds_interrupt && interrupt_is_raised(frontend->interrupt);
}

void frontend_mute(Frontend *frontend, bool is_muted) {
    frontend->is_muted = is_muted;
}

void frontend_hold_interrupt(Frontend *frontend, bool holds) {
    frontend->holds_interrupt = holds;
}
