// output.h: a cell's stdout and stderr on their way out: sanitised, batched, capped, and paced so
// that Jupyter's server discards none of it. Writing never waits: a thread sends what is due.
#pragma once
#include <glib.h>

#include "kernel/display/frontend.h"

enum { STREAM_LIMIT_MIB = 8 }; // For each stream of one cell.

typedef struct Output Output;

// Sends one message of valid UTF-8. Called from any thread, one call at a time.
typedef void (*StreamSink)(void *context, StreamName stream, const char *text, size_t size);

// Once `interrupt_fd` is readable, output that would have to be waited for is dropped with a
// notice.
Output *output_new(StreamSink sink, void *context, int interrupt_fd);
void output_free(Output *streams);

void output_write(Output *streams, StreamName stream, const char *bytes, size_t size);
// Sends all that was written, and makes room for one message of another kind. Waits only in a
// flood.
void output_flush(Output *streams);
// Flushes, and renews the limits for the next cell. False if an interrupt cut the output short.
bool output_end_cell(Output *streams);

// Valid UTF-8 from any bytes, cut anywhere. Each byte that belongs to no character becomes U+FFFD;
// NUL is a character. The result does not depend on where the cuts fall.

// Starts as zeros.
typedef struct {
    char held[3]; // What may be the start of a character.
    size_t held_size;
} Sanitiser;

void sanitiser_feed(Sanitiser *sanitiser, const char *bytes, size_t size, GString *text);
// No more is coming. The sanitiser can then be used again.
void sanitiser_finish(Sanitiser *sanitiser, GString *text);
