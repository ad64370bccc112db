// timeline.h: when each kernel, copy and fill of a profiled stretch ran, and on which stream. Times
// come from a pair of events around each, and from CUPTI for a library's kernel. Safe from any
// thread.
#pragma once
#include "runtime/device/gpu/cupti.h"
#include "runtime/shared/figures.h"

// Later work is only counted.
enum { TIMELINE_MAX_SPANS = 1000 };

// The devices are idle.
void timeline_begin(void);

typedef struct OpenSpan OpenSpan;

// Does now what the current device's first span would have to, and be held up by.
void timeline_prepare(void);
// These go around the queuing of work on a stream of the current device. `span` has all but its
// lane and its times, and a name that lasts. NULL, which the second accepts, if it is not to be
// timed.
OpenSpan *timeline_open_span(TimelineSpan span, cudaStream_t stream);
void timeline_close_span(OpenSpan *open, cudaError_t status);
// Counts work that events cannot enclose.
void timeline_omit_span(void);
// A CuptiListener.
void timeline_add_library_kernel(const LibraryKernel *kernel);
// Just before the stream is destroyed.
void timeline_end_stream(cudaStream_t handle);

// The devices are idle. Ends the stretch. False if it had fewer than two spans.
bool timeline_take(Timeline *timeline, Store *store);
