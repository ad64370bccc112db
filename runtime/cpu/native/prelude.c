#include "runtime/cpu/native/prelude.h"

#include <glib.h>

#include "runtime/shared/embed.h"

EMBED(float_bits_text, "runtime/shared/float_bits.h");
EMBED(lane_math_text, "runtime/cpu/interpreter/lane_math.h");
EMBED(lane_reals_text, "runtime/cpu/interpreter/lane_reals.h");
EMBED(native_call_text, "runtime/cpu/interpreter/native_call.h");
EMBED(vectors_text, "runtime/cpu/native/vectors.h");

static void *join_headers(void *unused) {
    (void)unused;
    g_autoptr(GString) all = g_string_new(NULL);
    g_string_append_len(all, float_bits_text, float_bits_text_end - float_bits_text);
    g_string_append_len(all, native_call_text, native_call_text_end - native_call_text);
    g_string_append_len(all, lane_math_text, lane_math_text_end - lane_math_text);
    g_string_append_len(all, lane_reals_text, lane_reals_text_end - lane_reals_text);
    g_string_append_len(all, vectors_text, vectors_text_end - vectors_text);
    g_autoptr(GRegex) needless =
        g_regex_new("^(#pragma once|#include \"|//).*\n", G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(needless, all->str, -1, 0, "", 0, NULL);
}

const char *prelude_text(void) {
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, join_headers, NULL);
}

bool prelude_serves(const char *expression) {
    for (const char *end = strchr(expression, '('); end; end = strchr(end + 1, '(')) {
        const char *name = end;
        while (name > expression && (g_ascii_isalnum(name[-1]) || name[-1] == '_'))
            name--;
        g_autofree char *use = g_strdup_printf(" %.*s(", (int)(end - name), name);
        if (name < end && !g_str_equal(use, " sizeof(") && !strstr(prelude_text(), use))
            return false;
    }
    return true;
}
