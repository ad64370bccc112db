// measure.h: times a piece of cell code, and leaves device memory and plain variables as it found
// them. For the cell's own thread.
#pragma once
#include <stdint.h>

#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"
#include "runtime/shared/figures.h"
#include "runtime/worker/measure/host_values.h"

typedef struct Bench Bench;

typedef struct {
    void (*run)(void *context); // Cell code. Its first run is checked, and is the one that prints.
    void *context;
    Frame frame; // Optional.
    GPtrArray
        *stayed; // Optional. It gets the variables that could not be put back; see host_values.h.
    // Optional. Called when the first run has finished without an error, with its results still in
    // device memory. If it returns false, so does measure_code, with `err`, and nothing is timed.
    bool (*inspect)(void *context, Bench *bench, Error *err);
    void (*reset)(void *context); // Optional cell code, run untimed before each later run.
    bool tables_first_run;        // Its launches enter the cell's timing table.
    bool is_warm;                 // L2 is not flushed between samples.
    int64_t time_us;              // How long to sample for at most; 0 is a second.
    const bool
        *is_brief; // Optional. If true after `inspect`, the CPU device times its interpreter.
} MeasureRequest;

// Whatever ends a run (a finding, a launch that cannot start, a failed call, an interrupt) comes
// back in `err`, counts as collected, and does not end the cell. Memory is put back in every case:
// by checkpoint_recover in the next worker, if this one does not live to do it.
bool measure_code(const MeasureRequest *request, Measurement *result, Error *err);

// For a request's `inspect`:
bool measure_has_changed(const Bench *bench, const Allocation *allocation); // In the first run.
// Puts back what there was before the first run.
bool measure_start_again(Bench *bench, Error *err);
// Runs the code once more, checked but unseen.
bool measure_run_again(Bench *bench, Error *err);
