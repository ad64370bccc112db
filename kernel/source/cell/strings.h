// strings.h: a store of strings that are all freed with it. Tokens keep their text in one.
#pragma once
#include <glib.h>

typedef GStringChunk Strings;

Strings *strings_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Strings, g_string_chunk_free)

// `length` is -1 for the whole of `text`.
const char *strings_copy(Strings *strings, const char *text, gssize length);
const char *strings_printf(Strings *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);
// `text` as a C string literal.
const char *strings_quote(Strings *strings, const char *text);
