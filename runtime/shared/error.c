#include "runtime/shared/error.h"

#include <string.h>

#include "runtime/shared/json.h"

static const char *const names[] = {
    [ERROR_NONE] = "",
    [ERROR_COMPILE] = "CompileError",
    [ERROR_USAGE] = "UsageError",
    [ERROR_LAUNCH] = "LaunchError",
    [ERROR_CUDA] = "CudaError",
    [ERROR_INVALID_ACCESS] = "InvalidAccess",
    [ERROR_DATA_RACE] = "DataRace",
    [ERROR_UNINITIALIZED_READ] = "UninitializedRead",
    [ERROR_BARRIER] = "BarrierError",
    [ERROR_DEVICE_ASSERT] = "DeviceAssert",
    [ERROR_OUT_OF_MEMORY] = "OutOfMemory",
    [ERROR_HOST_CRASH] = "HostCrash",
    [ERROR_EXIT_STATUS] = "ExitStatus",
    [ERROR_MISMATCH] = "Mismatch",
    [ERROR_LOST_VALUE] = "LostValue",
    [ERROR_UNSUPPORTED] = "Unsupported",
    [ERROR_INTERRUPT] = "KeyboardInterrupt",
};

bool error_set(Error *err, ErrorKind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *message = g_strdup_vprintf(format, args); // The arguments may be the old message.
    va_end(args);
    g_free(err->message);
    *err = (Error){kind, .message = message};
    return false;
}

void error_reword(Error *err, char *message) {
    g_free(err->message);
    err->message = message;
}

void error_add_line(Error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    error_reword(err, g_strdup_printf("%s\n%s", err->message, line));
}

bool error_move(Error *to, Error *from) {
    error_clear(to);
    *to = *from;
    *from = (Error){0};
    return false;
}

void error_clear(Error *err) {
    g_free(err->message);
    *err = (Error){0};
}

char *error_headline(const Error *err) {
    return g_strndup(err->message, strcspn(err->message, "\n"));
}

bool error_is_bare(const Error *err) {
    return !strchr(err->message, '\n');
}

const char *error_name(ErrorKind kind) {
    return names[kind];
}

json_t *error_to_json(const Error *err) {
    return json_pack("{s:s, s:i, s:o}", "name", names[err->kind], "status", err->status, "message",
                     json_text(err->message));
}

bool error_from_json(Error *err, const json_t *json) {
    ErrorKind kind = ERROR_HOST_CRASH; // Only a damaged process names no known error.
    for (size_t i = ERROR_NONE + 1; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(names[i], json_get_string(json, "name")))
            kind = (ErrorKind)i;
    error_set(err, kind, "%s", json_get_string(json, "message"));
    err->status = (int)json_get_int(json, "status");
    return false;
}
