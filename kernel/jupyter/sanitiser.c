#include "kernel/jupyter/sanitiser.h"

#include <stdbool.h>

static bool is_unfinished_character(const char *bytes, size_t size) {
    return size <= G_SIZEOF_MEMBER(Sanitiser, held) && *bytes &&
           g_utf8_get_char_validated(bytes, (gssize)size) == (gunichar)-2;
}

// Returns how many bytes at the end it left for later.
static size_t convert(const char *bytes, size_t size, bool more_to_come, GString *text) {
    for (const char *end = bytes + size; bytes < end;) {
        const char *stop;
        g_utf8_validate_len(bytes, (size_t)(end - bytes), &stop);
        g_string_append_len(text, bytes, stop - bytes);
        size_t left = (size_t)(end - stop);
        if (left == 0 || (more_to_come && is_unfinished_character(stop, left)))
            return left;
        g_string_append_unichar(text, *stop ? 0xFFFD : 0);
        bytes = stop + 1;
    }
    return 0;
}

void sanitiser_feed(Sanitiser *sanitiser, const char *bytes, size_t size, GString *text) {
    g_autoptr(GString) input = g_string_new_len(sanitiser->held, (gssize)sanitiser->held_size);
    g_string_append_len(input, bytes, (gssize)size);
    sanitiser->held_size = convert(input->str, input->len, true, text);
    memcpy(sanitiser->held, input->str + input->len - sanitiser->held_size, sanitiser->held_size);
}

void sanitiser_finish(Sanitiser *sanitiser, GString *text) {
    convert(sanitiser->held, sanitiser->held_size, false, text);
    sanitiser->held_size = 0;
}
