// copy_timing.h: the tally of a cell's copies, by direction. Counts and sizes are exact; rates come
// from a pair of events around a sample of the larger copies. Safe from any thread.
#pragma once
#include "runtime/device/device.h"
#include "runtime/launch/timeline.h"

// The time of a smaller copy is nearly all latency, so it is only counted.
enum { COPY_TIMED_BYTES = 16 << 10 };

// The caller fills in all down to the stream.
typedef struct {
    bool from_device, to_device;
    bool is_elsewhere; // Another device makes it, so events on `stream` would not enclose it.
    bool is_pageable, is_blocking; // As in a TimelineSpan.
    uint64_t bytes;
    cudaStream_t stream;
    bool is_left_out;
    cudaEvent_t start, stop; // NULL unless it is being timed.
    OpenSpan *span;
} TimedCopy;

// These go around the queuing of a copy. They never wait, and hold no lock in between. A copy that
// is being captured is left out, as is one whose `status` is a failure.
void copy_timing_begin(TimedCopy *copy);
void copy_timing_end(TimedCopy *copy, cudaError_t status);

// Whether the copies so far come to COPY_TIMED_BYTES, which is worth a table of their own.
bool copy_timing_is_notable(void);
// Waits for the timed copies, and moves their tally to `table`.
void copy_timing_take(LaunchTable *table, Store *store);
