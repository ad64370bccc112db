#include "kernel/protocol/connection.h"

#include "runtime/base/json.h"

static const char *const port_keys[SOCKET_COUNT] = {
    [SOCKET_SHELL] = "shell_port", [SOCKET_CONTROL] = "control_port", [SOCKET_STDIN] = "stdin_port",
    [SOCKET_IOPUB] = "iopub_port", [SOCKET_HEARTBEAT] = "hb_port",
};

static const char *string_or(const json_t *file, const char *key, const char *fallback) {
    const char *value = json_get_string(file, key);
    return *value ? value : fallback;
}

static bool read_endpoint(const json_t *file, const char *port_key, char **endpoint, Error *err) {
    const char *transport = string_or(file, "transport", "tcp");
    const char *ip = string_or(file, "ip", "127.0.0.1");
    int64_t port = json_get_int(file, port_key);
    if (port < 1 || port > UINT16_MAX)
        return error_set(err, ERROR_USAGE, "%s must be a number from 1 to 65535", port_key);
    if (g_str_equal(transport, "tcp"))
        *endpoint = g_strdup_printf("tcp://%s:%d", ip, (int)port);
    else if (g_str_equal(transport, "ipc"))
        *endpoint = g_strdup_printf("ipc://%s-%d", ip, (int)port);
    else
        return error_set(err, ERROR_USAGE, "transport '%s' is neither tcp nor ipc", transport);
    return true;
}

static bool read_fields(Connection *connection, const json_t *file, Error *err) {
    if (*json_get_string(file, "curve_publickey") || *json_get_string(file, "curve_secretkey"))
        return error_set(err, ERROR_USAGE, "CurveZMQ encryption is not supported");
    if (!json_is_string(json_object_get(file, "key")))
        return error_set(err, ERROR_USAGE, "key must be a string");
    connection->key = g_strdup(json_get_string(file, "key"));
    connection->signature_scheme = g_strdup(string_or(file, "signature_scheme", "hmac-sha256"));
    for (size_t i = 0; i < SOCKET_COUNT; i++)
        if (!read_endpoint(file, port_keys[i], &connection->endpoints[i], err))
            return false;
    return true;
}

bool connection_read(Connection *connection, const char *path, Error *err) {
    *connection = (Connection){0};
    json_error_t cause;
    json_t *file = json_load_file(path, 0, &cause);
    bool ok =
        file ? read_fields(connection, file, err) : error_set(err, ERROR_USAGE, "%s", cause.text);
    json_decref(file);
    if (ok)
        return true;
    connection_clear(connection);
    return error_set(err, ERROR_USAGE, "connection file %s: %s", path, err->message);
}

void connection_clear(Connection *connection) {
    for (size_t i = 0; i < SOCKET_COUNT; i++)
        g_free(connection->endpoints[i]);
    g_free(connection->signature_scheme);
    g_free(connection->key);
    *connection = (Connection){0};
}
