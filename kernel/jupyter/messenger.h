// messenger.h: whole messages to and from clients: the wire format over the transport.
// Any thread may publish; shell and control belong to one thread each.
#pragma once
#include "kernel/jupyter/connection.h"
#include "kernel/jupyter/wire.h"

typedef struct Messenger Messenger;

Messenger *messenger_open(const char *connection_file, Error *err);
void messenger_close(Messenger *messenger);

// Until `socket` has a message, `fd` is readable or the time is up (-1: never).
void messenger_wait(Messenger *messenger, SocketName socket, int fd, int timeout_ms);
// The next authentic message, or NULL if none is waiting.
Message *messenger_receive(Messenger *messenger, SocketName socket);

// Both take `content`. A published message may have no `request`.
void messenger_reply(Messenger *messenger, SocketName socket, const Message *request,
                     const char *type, json_t *content);
void messenger_publish(Messenger *messenger, const Message *request, const char *type,
                       json_t *content);
