#include "kernel/jupyter/messenger.h"

#include "kernel/jupyter/transport.h"
#include "runtime/shared/json.h"

struct Messenger {
    Wire *wire;
    Transport *transport;
};

static Frames *welcome(void *wire, const char *topic, size_t size) {
    g_autoptr(Frames) route = frames_new();
    frames_add(route, topic, size); // Nothing else is sure to pass the subscriber's filter.
    g_autofree char *subscription = g_strndup(topic, size);
    return wire_encode(wire, route, "iopub_welcome", NULL,
                       json_pack("{s:o}", "subscription", json_text(subscription)));
}

Messenger *messenger_open(const char *connection_file, Error *err) {
    Connection connection;
    if (!connection_read(&connection, connection_file, err))
        return NULL;
    Wire *wire = wire_new(connection.signature_scheme, connection.key, err);
    Transport *transport = wire ? transport_open(&connection, welcome, wire, err) : NULL;
    connection_clear(&connection);
    if (!transport) {
        wire_free(wire);
        return NULL;
    }
    Messenger *messenger = g_new(Messenger, 1);
    *messenger = (Messenger){wire, transport};
    return messenger;
}

void messenger_close(Messenger *messenger) {
    transport_close(messenger->transport);
    wire_free(messenger->wire);
    g_free(messenger);
}

void messenger_wait(Messenger *messenger, SocketName socket, int fd, int timeout_ms) {
    transport_wait(messenger->transport, socket, fd, timeout_ms);
}

Message *messenger_receive(Messenger *messenger, SocketName socket) {
    Message *message = NULL;
    while (!message) {
        g_autoptr(Frames) frames = transport_receive(messenger->transport, socket);
        if (!frames)
            return NULL;
        message = wire_decode(messenger->wire, frames);
    }
    return message;
}

void messenger_reply(Messenger *messenger, SocketName socket, const Message *request,
                     const char *type, json_t *content) {
    g_autoptr(Frames) frames =
        wire_encode(messenger->wire, request->route, type, request->header, content);
    transport_send(messenger->transport, socket, frames);
}

void messenger_publish(Messenger *messenger, const Message *request, const char *type,
                       json_t *content) {
    g_autoptr(Frames) topic = frames_new();
    frames_add(topic, type, strlen(type));
    g_autoptr(Frames) frames =
        wire_encode(messenger->wire, topic, type, request ? request->header : NULL, content);
    transport_send(messenger->transport, SOCKET_IOPUB, frames);
}
