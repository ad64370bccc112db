#include "kernel/jupyter/connection.h"

#include <string.h>
#include <zmq.h>

#include "runtime/shared/json.h"

enum { CURVE_KEY_BYTES = 32, CURVE_KEY_LETTERS = 40 };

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

static bool is_given(const json_t *file, const char *key) {
    const json_t *value = json_object_get(file, key);
    return value && !json_is_null(value);
}

static bool is_curve_key(const char *text) {
    uint8_t bytes[CURVE_KEY_BYTES];
    return strlen(text) == CURVE_KEY_LETTERS && zmq_z85_decode(bytes, text);
}

// Any sign that encryption is wanted either turns it on or stops the kernel.
static bool read_curve_keys(Connection *connection, const json_t *file, Error *err) {
    if (!is_given(file, "curve_publickey") && !is_given(file, "curve_secretkey"))
        return true;
    if (!connection_can_encrypt())
        return error_set(err, ERROR_USAGE, "this machine's libzmq was built without CurveZMQ");
    const char *public_key = json_get_string(file, "curve_publickey");
    const char *secret_key = json_get_string(file, "curve_secretkey");
    if (!is_curve_key(public_key) || !is_curve_key(secret_key))
        return error_set(
            err, ERROR_USAGE,
            "CurveZMQ needs curve_publickey and curve_secretkey, each 40 letters of Z85");
    char derived[CURVE_KEY_LETTERS + 1];
    if (zmq_curve_public(derived, secret_key) != 0 || !g_str_equal(derived, public_key))
        return error_set(err, ERROR_USAGE, "the two CurveZMQ keys are not a pair");
    connection->curve_secret_key = g_strdup(secret_key);
    return true;
}

bool connection_can_encrypt(void) {
    return zmq_has("curve");
}

static bool read_fields(Connection *connection, const json_t *file, Error *err) {
    if (!read_curve_keys(connection, file, err))
        return false;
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
    g_free(connection->curve_secret_key);
    *connection = (Connection){0};
}
