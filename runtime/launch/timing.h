// timing.h: the table of a cell's launches. Counts are exact; times come from a pair of events
// around a sample of the launches. Safe from any thread.
#pragma once
#include <stdint.h>

#include "runtime/check/checking.h"
#include "runtime/device/gpu/cupti.h"
#include "runtime/launch/loaded_kernel.h"
#include "runtime/shared/figures.h"

// Past this many rows, a kernel's further geometries share one row, marked "varied".
enum { TIMING_MAX_ROWS = 1000 };

// Starts `launch` on the device, and enters it in the table with what `check` made of it. It ends
// the check's pause, if there is one. A kernel of icuda's own is only started.
cudaError_t timing_launch(LoadedKernel *kernel, const DeviceLaunch *launch, const Check *check);
// A CuptiListener. Libraries' rows come after the others.
void timing_add_library_kernel(const LibraryKernel *kernel);
// Whether there is anything to take.
bool timing_has_launches(void);
// Waits for the timed launches and moves their rows to `table`.
// A row whose launches a device fault left without any time is left out.
void timing_take(LaunchTable *table, Store *store);

// A fair sample of fixed size from any number of launches. The first SAMPLES_KEPT are all timed;
// launch n then replaces one of them with a chance of SAMPLES_KEPT in n, so a long loop is hardly
// slowed and its late launches weigh as much as its early ones.

enum { SAMPLES_KEPT = 31 };

// Starts as all zeros.
typedef struct {
    uint64_t count;
    float times_us[SAMPLES_KEPT]; // 0 where no time has come in.
} Samples;

// The slot for the time of the launch that comes after `count`, or -1 if it is not to be timed.
int samples_next_slot(const Samples *samples);
