// stage.h: what the interpreter needs to run blocks of a launch beside the device: the kernel as it
// has been read, and the launch's geometry and memory. A watch and a profile both start here.
#pragma once
#include "runtime/check/watch/runner.h"

// What is kept of a kernel from one run to the next.
typedef struct Watchable {
    const KernelSource *source;
    const Slice *addresses;
    Roles *roles;
    uint64_t *variables;
    Program *programs[2]; // A watch's, by whether it traces NaNs; NULL until it is needed.
} Watchable;

// Borrows both.
Watchable *watchable_new(const KernelSource *source, const Slice *addresses);
Program *watchable_decode(Watchable *kernel, Taps taps);

typedef struct {
    MirrorSource source;
    Grid grid;
    uint64_t block_count, cluster_count;
} Stage;

// False if the launch is one that will fail. `program` is from watchable_decode.
bool stage_set(Stage *stage, const Watchable *kernel, const Program *program,
               const DeviceLaunch *launch, dim3 cluster, const Targets *targets);
void stage_clear(Stage *stage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stage, stage_clear)

// The shared variable that holds `offset` in a block's memory, or NULL.
const PtxVariable *stage_find_shared(const KernelFacts *facts, const Program *program,
                                     uint64_t offset);
