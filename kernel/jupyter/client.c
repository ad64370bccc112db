#include "kernel/jupyter/client.h"

#include "kernel/jupyter/output.h"
#include "runtime/shared/json.h"

#define END_OF_INPUT "\x04" // What consoles send for Ctrl-D.

struct Client {
    Messenger *messenger;
    const Interrupt *interrupt;
    Output *output;
    const Message *request;
    int execution_count;
    char *result_text;
    GHashTable *display_ids; // Of this request's frames, by their names.
};

static void publish_stream(void *context, StreamName stream, const char *text, size_t size) {
    Client *client = context;
    const char *name = stream == STREAM_STDOUT ? "stdout" : "stderr";
    messenger_publish(client->messenger, client->request, "stream",
                      json_pack("{s:s, s:s%}", "name", name, "text", text, size));
}

Client *client_new(Messenger *messenger, const Interrupt *interrupt) {
    Client *client = g_new(Client, 1);
    *client = (Client){.messenger = messenger, .interrupt = interrupt};
    client->output = output_new(publish_stream, client, interrupt_fd(interrupt));
    client->display_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return client;
}

void client_free(Client *client) {
    output_free(client->output);
    g_free(client->result_text);
    g_hash_table_unref(client->display_ids);
    g_free(client);
}

static void write_stream(void *client, StreamName stream, const char *bytes, size_t size) {
    output_write(((Client *)client)->output, stream, bytes, size);
}

json_t *client_complete_bundle(const json_t *bundle) {
    json_t *complete = json_pack("{s:{}, s:{}}", "data", "metadata");
    json_object_update(complete, (json_t *)bundle);
    return complete;
}

static void show(void *self, const json_t *bundle, bool is_result, const char *frame) {
    Client *client = self;
    json_t *content = client_complete_bundle(bundle);
    const char *type = "display_data";
    if (frame) {
        // An id is random, since a client remembers those of a kernel that has since restarted.
        if (g_hash_table_contains(client->display_ids, frame))
            type = "update_display_data";
        else
            g_hash_table_insert(client->display_ids, g_strdup(frame), g_uuid_string_random());
        const char *id = g_hash_table_lookup(client->display_ids, frame);
        json_object_set_new(content, "transient", json_pack("{s:s}", "display_id", id));
    } else if (is_result) {
        type = "execute_result";
        json_object_set_new(content, "execution_count", json_integer(client->execution_count));
        g_free(client->result_text);
        client->result_text =
            g_strdup(json_get_string(json_object_get(content, "data"), "text/plain"));
    }
    output_flush(client->output);
    messenger_publish(client->messenger, client->request, type, content);
}

static json_t *await_input(Client *client) {
    json_t *value = NULL;
    while (!value && !interrupt_is_raised(client->interrupt)) {
        messenger_wait(client->messenger, SOCKET_STDIN, interrupt_fd(client->interrupt), -1);
        Message *reply = messenger_receive(client->messenger, SOCKET_STDIN);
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

static json_t *read_line(void *self) {
    Client *client = self;
    if (interrupt_is_raised(client->interrupt))
        return NULL;
    // An answer to a prompt that was interrupted is not an answer to this one.
    for (Message *stale; (stale = messenger_receive(client->messenger, SOCKET_STDIN));)
        message_free(stale);
    output_flush(client->output);
    messenger_reply(client->messenger, SOCKET_STDIN, client->request, "input_request",
                    json_pack("{s:s, s:b}", "prompt", "", "password", false));
    json_auto_t *line = await_input(client);
    return line && !g_str_equal(json_string_value(line), END_OF_INPUT) ? json_incref(line) : NULL;
}

Frontend client_begin(Client *client, const Message *request, int execution_count) {
    client->request = request;
    client->execution_count = execution_count;
    g_clear_pointer(&client->result_text, g_free);
    g_hash_table_remove_all(client->display_ids);
    bool prompts = json_get_bool(request->content, "allow_stdin");
    return (Frontend){client, write_stream, show, prompts ? read_line : NULL,
                      .interrupt_fd = interrupt_fd(client->interrupt)};
}

bool client_end(Client *client) {
    return output_end_cell(client->output);
}

const char *client_result_text(const Client *client) {
    return client->result_text;
}
