// checking.h: the verdict on each launch of a cell. Safe from any thread.
#pragma once
#include "runtime/base/running.h"
#include "runtime/check/checked_kernel.h"

typedef struct {
    bool is_checked;
    // Why the check was partial or could not be made, in static or interned text; or NULL.
    const char *gap;
    const char *unwatched; // The same for a watch.
} Coverage;

typedef struct {
    CheckedKernel *kernel;
    const DeviceLaunch *launch; // It is valid, and its stream is not being captured.
    Site site;
    // For a graph's node whose addresses depend on what other nodes write: what stands for it. Its
    // twin is then queued on `capture`, a capturing stream.
    const void *node;
    cudaStream_t capture;
    bool is_in_graph; // Other nodes may write what it reads.
} CheckRequest;

// The checks that come before one launch on a stream, of a kernel or of a graph. It starts as
// zeros, but for `is_hurried`.
typedef struct {
    bool is_hurried;   // As check_clock_must_hurry said, before anything was queued for the launch.
    Coverage coverage; // Of the latest.
    Footprint writes;  // The same.
    // Stretches of memory that the host can see, within which the kernel's stores lie; or NULL. The
    // caller frees them.
    GArray *stored;
    bool has_waited;  // So the stream is idle.
    bool is_paused;   // The cell's clocks stand still until checking_finish.
    bool times_twins; // They run inside the graph.
} Check;

void checking_begin_cell(void);
// The devices are idle and healthy. False if a launch that was not checked wrote beside an array.
bool checking_end_cell(Error *err);

// Reads the kernel's code now, so that its first launch in the cell is not held up for that.
void checking_read_ahead(CheckedKernel *kernel);
// Leaves what follows out of the cell's stopwatches, where a wait for `stream` allows that.
void checking_stop_clocks(cudaStream_t stream, Check *check);
// False, with a finding or an interrupt, if the launch must not be made.
bool checking_examine(const CheckRequest *request, Check *check, Error *err);
// Once the launch has been queued or given up, and check_clock_mark_end has been called if it
// `is_paused`.
void checking_finish(const Check *check);
// The memory that the launch's addresses depend on, and that which it may write.
void checking_list_memory(const CheckRequest *request, Footprint *reads, Footprint *writes);

// The bit of the MathKind that most of the kernel's code computes in, or of its tensor cores' if it
// uses them; 0 if there is none.
unsigned checking_math_kind(CheckedKernel *kernel);

// Counts the profiled launches that were put off, as must be done before their memory is freed.
void checking_catch_up(void);
GArray *checking_take_profile(Store *store); // As profile_take.

// True, with the report, if a twin that nobody waited for has made a finding since the last call.
bool checking_take_finding(Error *err);
// The same for any such finding of this cell, which is then the cause of the device's fault.
bool checking_explain_fault(Error *err);

// Gives back the room that twins hold. False if there was none.
bool checking_release_memory(void);
// Changes whenever a twin that was captured earlier may be out of date.
uint64_t checking_edition(void);
