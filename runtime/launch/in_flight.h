// in_flight.h: which of a cell's launches the device has begun and not finished. A GPU does not say
// which kernel faulted, and answers no question afterwards; so streams write their progress to host
// memory. Each launch in the source is marked in its first runs, and now and then after that.
#pragma once
#include "runtime/base/running.h"
#include "runtime/launch/loaded_kernel.h"

typedef struct {
    const LoadedKernel *kernel;
    Site site;
} LaunchOrigin;

typedef struct {
    cudaStream_t stream;
    uint64_t word; // Where to write that the launch has finished; 0 if it is not marked.
    uint32_t value;
} Flight;

// These two go around the queuing of a launch that is not being captured.
Flight in_flight_begin(LaunchOrigin origin, cudaStream_t stream);
void in_flight_end(Flight flight);
void in_flight_note_copy(void); // An asynchronous one has been queued.
// Forgets every launch. No stream has work.
void in_flight_clear(void);

// A new array of the distinct LaunchOrigins that may be running, oldest first. Unmarked launches
// that may have finished are among them. It makes no call to the device.
GArray *in_flight_suspects(void);
// A number that stays the same, and is not 0, while the same marked launches are running.
uint64_t in_flight_running(void);
