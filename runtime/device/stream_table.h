// stream_table.h: what else is using the devices. A check must not wait for work that is itself
// waiting for the host. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void stream_table_begin_cell(void);

// Every runtime call tells of itself.
void stream_table_note_call(int ordinal);
void stream_table_note_stream(cudaStream_t stream);
void stream_table_forget_stream(cudaStream_t stream); // Just before it is destroyed.
// Work has been queued that may be waiting for something that the host has yet to do: for other
// work, or for the host's own writes and calls if it `hears_host`.
void stream_table_note_waiter(bool hears_host);

unsigned stream_table_stream_count(void);   // Of those that the program has made and still has.
GPtrArray *stream_table_list_streams(void); // A new array of them.
// Whether any stream is being captured, which asking after the others could spoil.
bool stream_table_is_capturing(void);
// Whether a waiter may still be queued, and there is anyone that it could be waiting for.
bool stream_table_may_be_stuck(void);
// Whether a long wait has been given up since the devices were last idle.
bool stream_table_is_stalled(void);

// These wait for `stream`, or for all streams of the devices in use. cudaErrorNotReady after
// `patience_us` or an interrupt. They queue nothing, so they make no work wait for any other.
cudaError_t stream_table_wait_for_stream(cudaStream_t stream, int64_t patience_us);
cudaError_t stream_table_wait_for_all(int64_t patience_us);
// The same for work that is sure to end, and that an interrupt must not cut short.
cudaError_t stream_table_finish_stream(cudaStream_t stream);
// One turn of such a wait.
void stream_table_rest(int64_t waited_us);
