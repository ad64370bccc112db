// checked_kernel.h: what checking knows of one loaded kernel. It lives as long as the worker, and
// one thread at a time may use it.
#pragma once
#include <stdatomic.h>

#include "runtime/check/footprint.h"
#include "runtime/check/twin.h"
#include "runtime/check/watch/watch.h"
#include "runtime/device/device.h"
#include "runtime/shared/twin/plan.h"
#include "runtime/shared/twin/proof.h"
#include "runtime/shared/twin/slice.h"

// A kernel's launches that have passed a check in this cell, by all that their addresses depend on.
// One thread at a time may use it.

typedef struct {
    uint64_t moment;     // Just before its check, from footprint_now.
    uint64_t free_count; // As of then.
    uint64_t digest;     // Of its Targets.
    const char *gap;
    bool hears_host;
    Footprint reads, writes; // The first is the memory that its verdict rests on.
} Pass;

typedef struct Passed Passed;

// The pass of a launch like this one, or NULL. It may be out of date.
Pass *passed_find(Passed *passed, const DeviceLaunch *launch, unsigned cluster_blocks);
// For the launch that was last looked for.
void passed_add(Passed *passed, const Pass *pass);

typedef struct {
    KernelSource source;
    KernelFacts *facts; // NULL if it has no code that can be read.
    Slice *addresses;
    Prover *prover; // NULL if no proof can follow it.
    Passed *passed;
    GPtrArray *twins;
    Watchable *watchable; // NULL until it is needed.
    atomic_int math_kind; // 0 until it is needed; then as checking_math_kind, inverted.
    uint64_t settings_version;
    struct cudaFuncAttributes attributes; // As of that.
    // In one cell:
    uint64_t cell; // 0 until it has been read.
    CheckHistory history;
    bool is_suspect, waits;
} CheckedKernel;

// It is read only when it is first checked.
CheckedKernel *checked_kernel_new(const KernelSource *source);
void checked_kernel_enter_cell(CheckedKernel *kernel);
unsigned checked_kernel_find_math_kind(CheckedKernel *kernel);

dim3 checked_kernel_cluster(CheckedKernel *kernel, const DeviceLaunch *launch);
unsigned checked_kernel_cluster_blocks(CheckedKernel *kernel, const DeviceLaunch *launch);
// `aliased` is from targets_aliased. The twin may not have been loaded yet.
Twin *checked_kernel_twin(CheckedKernel *kernel, SliceKind kind, SourceSet aliased,
                          bool is_cooperative);
