// activity.h: what else is using the devices. A check must not wait for work that is itself waiting
// for the host. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void activity_begin_cell(void);

// Every runtime call tells of itself.
void activity_note_call(int ordinal);
void activity_note_stream(cudaStream_t stream);
void activity_forget_stream(cudaStream_t stream); // Just before it is destroyed.
// Work has been queued that may be waiting for something that the host has yet to do: for other
// work, or for the host's own writes and calls if it `hears_host`.
void activity_note_waiter(bool hears_host);

unsigned activity_stream_count(void);   // Of those that the program has made and still has.
GPtrArray *activity_list_streams(void); // A new array of them.
// Whether any stream is being captured, which asking after the others could spoil.
bool activity_is_capturing(void);
// Whether a waiter may still be queued, and there is anyone that it could be waiting for.
bool activity_may_be_stuck(void);
// Whether a long wait has been given up since the devices were last idle.
bool activity_is_stalled(void);

// These wait for `stream`, or for all streams of the devices in use. cudaErrorNotReady after
// `patience_us` or an interrupt. They queue nothing, so they make no work wait for any other.
cudaError_t activity_wait_for_stream(cudaStream_t stream, int64_t patience_us);
cudaError_t activity_wait_for_all(int64_t patience_us);
// The same for work that is sure to end, and that an interrupt must not cut short.
cudaError_t activity_finish_stream(cudaStream_t stream);
// One turn of such a wait.
void activity_rest(int64_t waited_us);
