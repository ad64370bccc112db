// gate.h: holds a stream back until some events and a launch are all queued on it, so that the time
// between them is the device's alone. A gate soon gives way by itself, since queuing a launch may
// wait for the stream. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <stdint.h>

typedef uintptr_t Gate;

Gate gate_close(cudaStream_t stream);
void gate_open(Gate gate); // And all that were closed before it; 0 is none.
