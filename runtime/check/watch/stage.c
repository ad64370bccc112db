#include "runtime/check/watch/stage.h"

enum { RESIDENT_BLOCKS = 1024 };

Watchable *watchable_new(const KernelSource *source, const Slice *addresses) {
    Watchable *kernel = g_new(Watchable, 1);
    *kernel =
        (Watchable){.source = source, .addresses = addresses, .roles = roles_new(addresses->facts)};
    return kernel;
}

Program *watchable_decode(Watchable *kernel, Taps taps) {
    if (!kernel->variables)
        kernel->variables = mirror_place_variables(kernel->source, kernel->addresses->facts);
    return runner_decode(kernel->addresses, kernel->roles, kernel->variables, taps);
}

static bool fits_grid(dim3 cluster, dim3 grid) {
    return (double)cluster.x * cluster.y * cluster.z <= MOST_CLUSTER_BLOCKS &&
           grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0;
}

bool stage_set(Stage *stage, const Watchable *kernel, const Program *program,
               const DeviceLaunch *launch, dim3 cluster, const Targets *targets) {
    const Device *device = device_if_open();
    uint64_t blocks = (uint64_t)launch->grid.x * launch->grid.y * launch->grid.z;
    if (!fits_grid(cluster, launch->grid))
        return false;
    char *parameters = g_malloc0(program_parameter_bytes(program) + 1);
    program_pack_arguments(program, launch->arguments, parameters);
    *stage = (Stage){{kernel->source, kernel->addresses->facts, kernel->roles, targets,
                      kernel->variables, launch->stream, false},
                     {program, launch->grid, launch->block, cluster, launch->shared_bytes,
                      parameters, launch->cooperative,
                      .resident_blocks = launch->cooperative ? (unsigned)blocks : RESIDENT_BLOCKS},
                     blocks,
                     blocks / ((uint64_t)cluster.x * cluster.y * cluster.z)};
    device->attribute(device->current(), cudaDevAttrMultiProcessorCount,
                      &stage->grid.multiprocessors);
    device->get_limit(cudaLimitStackSize, &stage->grid.stack_bytes);
    return true;
}

void stage_clear(Stage *stage) {
    g_free((void *)stage->grid.parameters);
}

const PtxVariable *stage_find_shared(const KernelFacts *facts, const Program *program,
                                     uint64_t offset) {
    const size_t *offsets = program->frames.offsets;
    const PtxVariable *holder = NULL;
    for (guint i = 0; i < facts->variables->len; i++) {
        const PtxVariable *variable = facts->variables->pdata[i];
        if (variable->space == PTX_SHARED && offsets[variable->index] <= offset &&
            (!holder || offsets[variable->index] > offsets[holder->index]))
            holder = variable;
    }
    return holder;
}
