// checked_run.h: one launch, with a check. It takes effect and prints exactly once, or not at all.
#pragma once
#include "runtime/launch/check_request.h"

typedef struct {
    bool is_settled; // If not, the check could not be made, and the launch is yet to be started.
    bool is_checked; // Its twin ran to the end.
    bool was_cut_short;
    const char *obstacle; // Why it is not settled, in static or interned text.
    cudaError_t status;
    int64_t spent_us; // What the check added to the cell's time.
} CheckResult;

// A finding, or an interrupt, is in `err` with a status of cudaSuccess. Safe from any thread.
CheckResult checked_run(const CheckRequest *request, Error *err);
// Starts a launch without a check, and enters it in the table if it is the user's. `obstacle`
// is NULL if no check was wanted.
cudaError_t checked_run_plainly(LoadedKernel *kernel, const DeviceLaunch *launch,
                                const char *obstacle);
