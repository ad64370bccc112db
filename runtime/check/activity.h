// activity.h: what else is using the devices. A rehearsal puts memory back as it was, which would
// undo the work of any other stream or thread. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void activity_begin_cell(void);

// Every runtime call tells of itself. A thread's first in a cell waits for activity_release.
void activity_note_call(int ordinal);
void activity_note_stream(cudaStream_t stream);
void activity_forget_stream(cudaStream_t stream); // Just before it is destroyed.
// Work has been queued that may be waiting for something that the host has yet to do.
void activity_note_waiter(void);

// Between these two no other check starts, and no further thread starts to use the devices.
void activity_claim(void);
void activity_release(void);

// Whether the calling thread is the only one that has used the devices in this cell.
bool activity_is_one_thread(void);
unsigned activity_stream_count(void);   // Of those that the program has made and still has.
GPtrArray *activity_list_streams(void); // A new array of them.
// Whether any stream is being captured, which asking after the others could spoil.
bool activity_is_capturing(void);
// Whether a waiter may still be queued.
bool activity_has_waiter(void);
// Whether a long wait has been given up since the devices were last idle.
bool activity_is_stalled(void);

// These wait for `stream`, or for all streams of the devices in use. cudaErrorNotReady after
// `patience_us` or an interrupt. They queue nothing, so they make no work wait for any other.
cudaError_t activity_wait_for_stream(cudaStream_t stream, int64_t patience_us);
cudaError_t activity_wait_for_all(int64_t patience_us);
// The same for work that is sure to end, and that an interrupt must not cut short.
cudaError_t activity_finish_stream(cudaStream_t stream);
