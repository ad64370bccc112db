// transport.h: the five ZeroMQ sockets. A thread of its own echoes heartbeats and greets
// subscribers. Any thread may send on iopub; shell and control belong to one thread each.
#pragma once
#include "kernel/jupyter/connection.h"
#include "kernel/jupyter/frames.h"

typedef struct Transport Transport;

// The first message for a new subscriber to `topic`. Called from any thread.
typedef Frames *(*Greeter)(void *context, const char *topic, size_t size);

Transport *transport_open(const Connection *connection, Greeter greet, void *context, Error *err);
// Gives unsent messages a moment to leave. Accepts NULL.
void transport_close(Transport *transport);

// Until `socket` has a message, `fd` is readable or the time is up (-1: never).
void transport_wait(Transport *transport, SocketName socket, int fd, int timeout_ms);
// NULL if no message is waiting.
Frames *transport_receive(Transport *transport, SocketName socket);
// Never blocks, and drops nothing for a reader that is slow.
void transport_send(Transport *transport, SocketName socket, const Frames *frames);
