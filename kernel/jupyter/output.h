// output.h: a cell's stdout and stderr on their way out: sanitised, batched, capped, and paced so
// that Jupyter's server discards none of it. Writing never waits: a thread sends what is due.
#pragma once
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
