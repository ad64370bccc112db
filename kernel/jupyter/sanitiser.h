// sanitiser.h: valid UTF-8 from any bytes, cut anywhere. Each byte that belongs to no character
// becomes U+FFFD; NUL is a character. The result does not depend on where the cuts fall.
#pragma once
#include <glib.h>

// Starts as zeros.
typedef struct {
    char held[3]; // What may be the start of a character.
    size_t held_size;
} Sanitiser;

void sanitiser_feed(Sanitiser *sanitiser, const char *bytes, size_t size, GString *text);
// No more is coming. The sanitiser can then be used again.
void sanitiser_finish(Sanitiser *sanitiser, GString *text);
