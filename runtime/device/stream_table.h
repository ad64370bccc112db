// stream_table.h: the streams, events and captures that cell code has made, and what else is using
// the devices. A check must not wait for work that is itself waiting for the host. Safe from any
// thread.
#pragma once
#include <driver_types.h>
#include <stdint.h>

#include "runtime/shared/error.h"

// A new stream or event of the current device.
void stream_table_add(const void *handle, bool is_stream);
void stream_table_note_non_blocking(cudaStream_t stream); // It has just been added.
// Both come just before it is destroyed.
void stream_table_remove_stream(cudaStream_t stream);
void stream_table_remove_event(cudaEvent_t event);
// For a program's cudaDeviceReset. The device keeps what is ended, so that a stale handle never
// means a new one.
void stream_table_end_all(int ordinal);
// The device of a stream or event that has been added. Negative for any other, or an ended one.
int stream_table_device_of(const void *handle);
// cudaErrorInvalidResourceHandle, with the reason in `err`, if `handle` has been ended.
cudaError_t stream_table_check(const void *handle, Error *err);

typedef struct {
    cudaStream_t stream;
    bool owns_graph; // The graph was made for this capture.
} StreamCapture;

void stream_table_begin_capture(StreamCapture capture);
void stream_table_end_capture(cudaStream_t stream);
// Takes out one of the calling thread's that is still open; false if there is none.
bool stream_table_take_capture(StreamCapture *capture);
bool stream_table_is_captured(cudaStream_t stream);

// Every runtime call tells of itself.
void stream_table_note_call(int ordinal);
// Work has been queued that may be waiting for something that the host has yet to do: for other
// work, or for the host's own writes and calls if it `hears_host`.
void stream_table_note_waiter(bool hears_host);

unsigned stream_table_stream_count(void);   // Of those that the program has made and still has.
GPtrArray *stream_table_list_streams(void); // A new array of them.
// Whether any of them can run beside the legacy default stream.
bool stream_table_has_non_blocking(void);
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
