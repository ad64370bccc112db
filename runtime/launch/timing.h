// timing.h: the table of a cell's launches. Counts are exact; times come from a pair of events
// around a sample of the launches. Safe from any thread.
#pragma once
#include "runtime/launch/loaded_kernel.h"

// Past this many rows, a kernel's further geometries share one row, marked "varied".
enum { TIMING_MAX_ROWS = 1000 };

typedef struct {
    bool is_checked;
    // Why the check was partial or could not be made, in static or interned text; or NULL.
    const char *gap;
} Coverage;

// Whether `launch`, if it is the next, will be one of those that are timed.
bool timing_samples_next(const LoadedKernel *kernel, const DeviceLaunch *launch);
// Starts `launch` on the device and enters it in the table. If it has been checked, its gate is the
// caller's business.
cudaError_t timing_launch(LoadedKernel *kernel, const DeviceLaunch *launch, Coverage coverage);
// Enters a launch that its checked twin has made. Its time is shown only if the row has no other.
void timing_add_twin(const LoadedKernel *kernel, const DeviceLaunch *launch, Coverage coverage,
                     float time_us);
// Takes back the latest timing_launch, which was partly checked, and has been undone.
void timing_retract(const LoadedKernel *kernel, const DeviceLaunch *launch);
// Whether there is anything to take.
bool timing_has_launches(void);
// Waits for the timed launches and empties the table. Returns its rows, as api_take_launches has
// them. A row whose launches a device fault left without any time is left out.
json_t *timing_take(void);
