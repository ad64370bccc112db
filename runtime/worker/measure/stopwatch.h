// stopwatch.h: the device's time between two points of the default stream, with the work of the
// other streams in between. One may exist at a time.
#pragma once
#include "runtime/device/device.h"

typedef struct {
    cudaEvent_t start, stop, joint;
    int device;
    bool holds;     // The device waits until all the work is queued. The owner may clear this.
    double own_us;  // What the two events take with nothing between them.
    double idle_us; // The same, with the other streams tied in.
} Stopwatch;

typedef struct {
    double time_us;
    bool was_idle;   // As far as the device's clock can tell.
    bool is_spoiled; // The code waited for the held device, or some of its work was not held.
} Lap;

cudaError_t stopwatch_open(Stopwatch *watch);
void stopwatch_close(Stopwatch *watch); // Also after a failure to open, or if it is all zeros.

// Every start is followed by a stop, even if it failed. That waits for the work.
cudaError_t stopwatch_start(const Stopwatch *watch);
cudaError_t stopwatch_stop(const Stopwatch *watch, Lap *lap);
