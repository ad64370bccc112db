// streams.h: a cell's stdout and stderr on their way out: sanitised, batched, capped, and paced so
// that Jupyter's server discards none of it. Writing never waits: a thread sends what is due.
#pragma once
#include "kernel/protocol/frontend.h"

enum { STREAM_LIMIT_MIB = 8 }; // For each stream of one cell.

typedef struct Streams Streams;

// Sends one message of valid UTF-8. Called from any thread, one call at a time.
typedef void (*StreamSink)(void *context, StreamName stream, const char *text, size_t size);

// Once `interrupt_fd` is readable, output that would have to be waited for is dropped with a
// notice.
Streams *streams_new(StreamSink sink, void *context, int interrupt_fd);
void streams_free(Streams *streams);

void streams_write(Streams *streams, StreamName stream, const char *bytes, size_t size);
// Sends all that was written, and makes room for one message of another kind. Waits only in a
// flood.
void streams_flush(Streams *streams);
// Flushes, and renews the limits for the next cell. False if an interrupt cut the output short.
bool streams_end_cell(Streams *streams);
