#include "kernel/jupyter/messenger.h"

#include <errno.h>
#include <string.h>
#include <zmq.h>

#include "kernel/jupyter/wire.h"
#include "runtime/shared/json.h"

// The five ZeroMQ sockets. A thread of its own echoes heartbeats and greets subscribers. Any thread
// may send on iopub; shell and control belong to one thread each.

typedef struct Transport Transport;

// The first message for a new subscriber to `topic`. Called from any thread.
typedef Frames *(*Greeter)(void *context, const char *topic, size_t size);

enum { LINGER_MS = 500, SUBSCRIBE = 1 };

// ZeroMQ hangs up on a longer frame without storing it. This is more than a browser can send, so
// that a message that is too long still arrives, and is refused in words.
static const int64_t frame_limit_bytes = INT64_C(2) << 30;

struct Transport {
    void *zmq;
    void *sockets[SOCKET_COUNT];
    GMutex iopub_lock; // Senders use the socket themselves, which saves a hop to another thread.
    int iopub_fd;
    Greeter greet;
    void *context;
    GThread *attendant;
};

static void free_part(void *part) {
    zmq_msg_close(part);
    g_free(part);
}

static Frames *receive_frames(void *socket) {
    g_autoptr(Frames) frames = frames_new();
    for (bool more = true; more;) {
        zmq_msg_t *part = g_new(zmq_msg_t, 1);
        zmq_msg_init(part);
        if (zmq_msg_recv(part, socket, ZMQ_DONTWAIT) < 0) {
            free_part(part);
            return NULL;
        }
        more = zmq_msg_more(part);
        g_ptr_array_add(frames, g_bytes_new_with_free_func(zmq_msg_data(part), zmq_msg_size(part),
                                                           free_part, part));
    }
    return g_steal_pointer(&frames);
}

static void send_frames(void *socket, const Frames *frames) {
    for (unsigned i = 0; i < frames->len; i++) {
        size_t size;
        const char *bytes = frames_get(frames, i, &size);
        while (zmq_send(socket, bytes, size, i + 1 < frames->len ? ZMQ_SNDMORE : 0) < 0)
            if (errno != EINTR)
                return;
    }
}

static bool has_input(void *socket) {
    int events = 0;
    zmq_getsockopt(socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
    return events & ZMQ_POLLIN;
}

// Needs the iopub lock.
static void greet_subscribers(Transport *transport) {
    void *iopub = transport->sockets[SOCKET_IOPUB];
    while (has_input(iopub)) {
        g_autoptr(Frames) event = receive_frames(iopub);
        size_t size = 0;
        const char *bytes = event ? frames_get(event, 0, &size) : "";
        if (size == 0 || bytes[0] != SUBSCRIBE)
            continue;
        g_autoptr(Frames) greeting = transport->greet(transport->context, bytes + 1, size - 1);
        send_frames(iopub, greeting);
    }
}

// Runs until the context is shut down.
static void *attend(void *data) {
    Transport *transport = data;
    void *heartbeat = transport->sockets[SOCKET_HEARTBEAT];
    zmq_pollitem_t items[] = {{.socket = heartbeat, .events = ZMQ_POLLIN},
                              {.fd = transport->iopub_fd, .events = ZMQ_POLLIN}};
    do {
        g_autoptr(Frames) ping = receive_frames(heartbeat);
        if (ping)
            send_frames(heartbeat, ping);
        G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&transport->iopub_lock);
        greet_subscribers(transport);
    } while (zmq_poll(items, G_N_ELEMENTS(items), -1) >= 0 || errno == EINTR);
    return NULL;
}

static void set_option(void *socket, int option, int value) {
    zmq_setsockopt(socket, option, &value, sizeof value);
}

// With no authenticator in the context, a client may have any key of its own.
static bool encrypt_socket(void *socket, const char *secret_key) {
    return zmq_setsockopt(socket, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int)) == 0 &&
           zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, secret_key, strlen(secret_key) + 1) == 0;
}

static bool bind_socket(Transport *transport, SocketName name, const Connection *connection,
                        Error *err) {
    const char *endpoint = connection->endpoints[name], *secret_key = connection->curve_secret_key;
    void *socket = zmq_socket(transport->zmq, name == SOCKET_IOPUB ? ZMQ_XPUB : ZMQ_ROUTER);
    transport->sockets[name] = socket;
    if (socket) {
        set_option(socket, ZMQ_LINGER, LINGER_MS);
        set_option(socket, ZMQ_SNDHWM, 0); // With a limit, a stalled reader would lose its idle.
        set_option(socket, name == SOCKET_IOPUB ? ZMQ_XPUB_VERBOSE : ZMQ_ROUTER_HANDOVER, 1);
        zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &frame_limit_bytes, sizeof frame_limit_bytes);
    }
    if (!socket || (secret_key && !encrypt_socket(socket, secret_key)) ||
        zmq_bind(socket, endpoint) != 0)
        return error_set(err, ERROR_USAGE, "cannot listen on %s: %s", endpoint,
                         zmq_strerror(errno));
    return true;
}

// Gives unsent messages a moment to leave. Accepts NULL.
static void transport_close(Transport *transport) {
    if (!transport)
        return;
    zmq_ctx_shutdown(transport->zmq);
    if (transport->attendant)
        g_thread_join(transport->attendant);
    for (SocketName name = 0; name < SOCKET_COUNT; name++)
        if (transport->sockets[name])
            zmq_close(transport->sockets[name]);
    zmq_ctx_term(transport->zmq);
    g_mutex_clear(&transport->iopub_lock);
    g_free(transport);
}

static Transport *transport_open(const Connection *connection, Greeter greet, void *context,
                                 Error *err) {
    Transport *transport = g_new(Transport, 1);
    *transport = (Transport){.zmq = zmq_ctx_new(), .greet = greet, .context = context};
    g_mutex_init(&transport->iopub_lock);
    for (SocketName name = 0; name < SOCKET_COUNT; name++) {
        if (!bind_socket(transport, name, connection, err)) {
            transport_close(transport);
            return NULL;
        }
    }
    zmq_getsockopt(transport->sockets[SOCKET_IOPUB], ZMQ_FD, &transport->iopub_fd,
                   &(size_t){sizeof transport->iopub_fd});
    transport->attendant = g_thread_new("heartbeat", attend, transport);
    return transport;
}

// Until `socket` has a message, `fd` is readable or the time is up (-1: never).
static void transport_wait(Transport *transport, SocketName socket, int fd, int timeout_ms) {
    zmq_pollitem_t items[] = {{.socket = transport->sockets[socket], .events = ZMQ_POLLIN},
                              {.fd = fd, .events = ZMQ_POLLIN}};
    zmq_poll(items, G_N_ELEMENTS(items), timeout_ms);
}

// NULL if no message is waiting.
static Frames *transport_receive(Transport *transport, SocketName socket) {
    return receive_frames(transport->sockets[socket]);
}

static void publish(Transport *transport, const Frames *frames) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&transport->iopub_lock);
    greet_subscribers(transport);
    send_frames(transport->sockets[SOCKET_IOPUB], frames);
    greet_subscribers(
        transport); // Sending can use up the wake-up that was meant for the attendant.
}

// Never blocks, and drops nothing for a reader that is slow.
static void transport_send(Transport *transport, SocketName socket, const Frames *frames) {
    if (socket == SOCKET_IOPUB)
        publish(transport, frames);
    else
        send_frames(transport->sockets[socket], frames);
}

// Messages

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
