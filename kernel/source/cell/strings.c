#include "kernel/source/cell/strings.h"

enum { CHUNK_BYTES = 512 };

Strings *strings_new(void) {
    return g_string_chunk_new(CHUNK_BYTES);
}

const char *strings_copy(Strings *strings, const char *text, gssize length) {
    return g_string_chunk_insert_len(strings, text, length);
}

const char *strings_printf(Strings *strings, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return strings_copy(strings, text, -1);
}

const char *strings_quote(Strings *strings, const char *text) {
    g_autofree char *escaped = g_strescape(text, NULL);
    return strings_printf(strings, "\"%s\"", escaped);
}
