// connection.h: the file in which a client says where the kernel is to listen, and how to sign.
#pragma once
#include "runtime/shared/error.h"

typedef enum {
    SOCKET_SHELL,
    SOCKET_CONTROL,
    SOCKET_STDIN,
    SOCKET_IOPUB,
    SOCKET_HEARTBEAT,
    SOCKET_COUNT,
} SocketName;

typedef struct {
    char *endpoints[SOCKET_COUNT]; // "tcp://127.0.0.1:5555" or "ipc://name-1".
    char *signature_scheme;
    char *key;              // Empty for no signing.
    char *curve_secret_key; // In Z85; NULL for no encryption.
} Connection;

// Whether libzmq has CurveZMQ.
bool connection_can_encrypt(void);

// Leaves `connection` clear on failure.
bool connection_read(Connection *connection, const char *path, Error *err);
void connection_clear(Connection *connection);
