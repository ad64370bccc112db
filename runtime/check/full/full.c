#include "runtime/check/full/full.h"

#include <stdio.h>

#include "runtime/check/full/full_code.h"
#include "runtime/check/full/full_plan.h"
#include "runtime/check/full/written.h"
#include "runtime/check/spots.h"
#include "runtime/device/device.h"
#include "runtime/include/device/icuda/shadow_abi.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

// The findings of the full check, in the user's words.

static CheckedAccess access_of(const FullPlan *plan, const IcudaFinding *found, int party) {
    CheckedAccess accesses[CHECKED_ACCESSES_MAX] = {0};
    const PtxInstruction *instruction = plan->sites->pdata[found->sites[party]];
    checked_accesses_of(instruction, accesses);
    accesses[0].instruction = instruction;
    return accesses[0];
}

static Spot shared_element(const FullPlan *plan, const IcudaShadow *shadow,
                           const DeviceLaunch *launch, uint64_t place, CheckedAccess access) {
    const IcudaSharedArray *arrays = shadow->arrays;
    unsigned index = 0;
    while (index + 1 < shadow->array_count && place - arrays[index].offset >= arrays[index].bytes)
        index++;
    return spots_in_variable(plan->program->shared->pdata[index], launch->shared_bytes,
                             (int64_t)(place - arrays[index].offset), access.type, access.bytes);
}

// Sets `err` to the finding that takes precedence, if the run that left `shadow` had any.
static void full_report(const FullPlan *plan, const IcudaShadow *shadow, const DeviceLaunch *launch,
                        Error *err) {
    int kind = 0;
    while (kind < ICUDA_FINDING_KINDS && !shadow->findings[kind].rank[0])
        kind++;
    if (kind == ICUDA_FINDING_KINDS)
        return;
    const IcudaFinding *found = &shadow->findings[kind];
    json_t *places = (json_t *)plan->program->places;
    CheckedAccess first = access_of(plan, found, 0);
    CheckedAccess second =
        kind == ICUDA_BARRIER_MISSED || kind == ICUDA_RACE ? access_of(plan, found, 1) : first;
    Finding finding = {
        .first = spots_party(places, &first, launch, found->threads[0], found->block),
        .second = spots_party(places, &second, launch, found->threads[1], found->block)};
    if (kind == ICUDA_BARRIER_MISSED) {
        finding.kind = g_str_has_prefix(second.instruction->opcode, "bar")
                           ? FINDING_BARRIER_ELSEWHERE
                           : FINDING_BARRIER_SKIPPED;
    } else if (kind == ICUDA_UNWRITTEN_GLOBAL) {
        const Allocation *array = memory_nearest(found->place);
        finding.kind = FINDING_UNWRITTEN_GLOBAL;
        finding.spot = spots_in_allocation(array, (int64_t)(found->place - array->address),
                                           first.type, first.bytes);
    } else {
        finding.kind = kind == ICUDA_RACE ? FINDING_RACE : FINDING_UNWRITTEN_SHARED;
        finding.spot = shared_element(plan, shadow, launch, found->place, first);
    }
    spots_report(&(FindingReport){plan->program->entry->name, NULL, places, {&finding, 1}, 0}, err);
}

// The check

enum { ALIGNMENT = 256, ARRAY_ALIGNMENT = 16, FEWEST_TENANTS = 1024, TENANTS_PER_STATE = 8 };
#define MOST_STATE_BYTES (UINT64_C(1) << 32)
#define MOST_MAP_BYTES (UINT64_C(1) << 30)

typedef struct {
    FullPlan plan; // It comes first, since the hooks take this state for a plan.
    GArray *parameter_bytes;
    uint64_t told_partial_in; // The cell in which the user last heard that.
} FullCheck;

// A thread's latest run.
typedef struct {
    uint64_t scratch, scratch_bytes;
    int scratch_device;
    IcudaShadow shadow;
    GArray *maps, *watched; // Of WrittenMap and IcudaWatched, alike in order; or NULL.
    bool has_all_writes;    // The maps have been read back, and miss nothing.
} Run;

static void drop_maps(Run *run) {
    g_clear_pointer(&run->maps, g_array_unref);
    g_clear_pointer(&run->watched, g_array_unref);
    run->has_all_writes = false;
}

static void drop_scratch(Run *run) {
    memory_free_quietly(run->scratch);
    run->scratch = run->scratch_bytes = 0;
}

static void free_run(void *run) {
    drop_maps(run);
    drop_scratch(run);
    g_free(run);
}

static GPrivate own_run = G_PRIVATE_INIT(free_run);

static void *open_check(const TwinProgram *program, Error *err) {
    const char *library = full_code_library(program->module->arch, err);
    if (!library)
        return NULL;
    FullCheck *check = g_new0(FullCheck, 1);
    full_plan_make(&check->plan, program, library);
    check->parameter_bytes = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < program->entry->parameter_count; i++)
        g_array_append_vals(check->parameter_bytes, &program->entry->parameters[i]->bytes, 1);
    return check;
}

// Returns the bytes of them all. Dynamic arrays are names for the same memory, which comes last.
static uint64_t lay_out_arrays(const GPtrArray *shared, size_t dynamic_bytes, IcudaShadow *shadow) {
    unsigned end = 0;
    shadow->array_count = MIN(shared->len, ICUDA_SHADOW_ARRAYS);
    shadow->is_partial = shared->len > ICUDA_SHADOW_ARRAYS;
    for (unsigned i = 0; i < shadow->array_count; i++) {
        size_t bytes = ((const PtxVariable *)shared->pdata[i])->bytes;
        shadow->arrays[i] = (IcudaSharedArray){.bytes = (unsigned)bytes, .offset = end};
        end += (unsigned)round_up(bytes, ARRAY_ALIGNMENT);
    }
    for (unsigned i = 0; i < shadow->array_count; i++)
        if (!shadow->arrays[i].bytes)
            shadow->arrays[i] = (IcudaSharedArray){.bytes = (unsigned)dynamic_bytes, .offset = end};
    return end + round_up(dynamic_bytes, ARRAY_ALIGNMENT);
}

static uint64_t attribute(enum cudaDeviceAttr which) {
    int value = 0;
    device_if_open()->attribute(device_if_open()->current(), which, &value);
    return (uint64_t)MAX(value, 1);
}

// No more blocks than this run at once, whatever the grid.
static uint64_t most_resident_blocks(uint64_t threads, uint64_t shared_bytes) {
    uint64_t by_threads = attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / threads;
    uint64_t by_shared =
        attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / MAX(shared_bytes, 1);
    uint64_t blocks = MIN(attribute(cudaDevAttrMaxBlocksPerMultiprocessor), by_threads);
    return MAX(MIN(blocks, by_shared), 1) * attribute(cudaDevAttrMultiProcessorCount);
}

static void size_states(const FullPlan *plan, const DeviceLaunch *launch, IcudaShadow *shadow) {
    uint64_t shared_bytes = lay_out_arrays(plan->program->shared, launch->shared_bytes, shadow);
    uint64_t threads = (uint64_t)launch->block.x * launch->block.y * launch->block.z;
    uint64_t blocks = (uint64_t)launch->grid.x * launch->grid.y * launch->grid.z;
    uint64_t cells = (shared_bytes >> plan->granule_shift) + 1; // One for lanes that have finished.
    shadow->granule_shift = plan->granule_shift;
    shadow->cells_offset = round_up(sizeof(IcudaBlock) + threads * sizeof(IcudaThread), ALIGNMENT);
    shadow->state_bytes = round_up(shadow->cells_offset + cells * sizeof(IcudaCell), ALIGNMENT);
    blocks = MIN(blocks, most_resident_blocks(threads, shared_bytes));
    if (plan->has_barriers || shadow->array_count)
        shadow->state_count = (unsigned)MIN(blocks, MOST_STATE_BYTES / shadow->state_bytes);
    shadow->tenant_mask =
        (1U << g_bit_storage(MAX(shadow->state_count * TENANTS_PER_STATE, FEWEST_TENANTS) - 1)) - 1;
}

static cudaError_t reserve_scratch(Run *run, uint64_t bytes, Error *err) {
    int device = device_if_open()->current();
    if (bytes <= run->scratch_bytes && device == run->scratch_device)
        return cudaSuccess;
    drop_scratch(run);
    MemoryRequest request = {.kind = ALLOCATION_INTERNAL, .size = bytes, .name = "the full check"};
    cudaError_t status = memory_allocate(&request, &run->scratch, err);
    run->scratch_bytes = status ? 0 : bytes;
    run->scratch_device = device;
    return status;
}

// The scratch memory holds the tenants, the states, the table of watched memory, and its maps.
static cudaError_t lay_out_scratch(Run *run, Error *err) {
    IcudaShadow *shadow = &run->shadow;
    uint64_t states = (shadow->tenant_mask + UINT64_C(1)) * sizeof(IcudaTenant);
    uint64_t watched = states + shadow->state_count * shadow->state_bytes;
    uint64_t end = watched + run->maps->len * sizeof(IcudaWatched);
    run->watched = g_array_new(false, false, sizeof(IcudaWatched));
    for (guint i = 0; i < run->maps->len; i++) {
        const WrittenMap *map = &g_array_index(run->maps, WrittenMap, i);
        IcudaWatched row = {map->address, map->address + map->size, end};
        g_array_append_val(run->watched, row);
        end += written_map_bytes(map);
    }
    cudaError_t status = reserve_scratch(run, end, err);
    for (guint i = 0; i < run->watched->len; i++)
        g_array_index(run->watched, IcudaWatched, i).bits += run->scratch;
    shadow->tenants = run->scratch;
    shadow->states = run->scratch + states;
    shadow->watched = run->scratch + watched;
    shadow->watched_count = run->watched->len;
    return status;
}

static cudaError_t copy(void *host, uint64_t address, size_t bytes, bool upward,
                        cudaStream_t stream) {
    void *remote = (void *)address;
    return device_if_open()->copy(upward ? remote : host, upward ? host : remote, bytes, stream);
}

// Moves all that both sides read, and waits for it.
static cudaError_t exchange(Run *run, DeviceModule *module, bool upward, cudaStream_t stream) {
    uint64_t address;
    size_t bytes;
    cudaError_t status = device_if_open()->module_global(module, "icuda_shadow", &address, &bytes);
    if (!status)
        status = copy(&run->shadow, address, sizeof run->shadow, upward, stream);
    for (guint i = 0; !status && i < run->maps->len; i++) {
        const WrittenMap *map = &g_array_index(run->maps, WrittenMap, i);
        status = copy(map->bits, g_array_index(run->watched, IcudaWatched, i).bits,
                      written_map_bytes(map), upward, stream);
    }
    return status ? status : device_if_open()->stream_synchronize(stream);
}

static cudaError_t explain(cudaError_t status, Error *err) {
    if (status && !err->kind)
        error_set(err, ERROR_CUDA, "the full check failed: %s",
                  device_if_open()->error_text(status));
    return status;
}

static cudaError_t prepare(void *state, DeviceModule *module, const DeviceLaunch *launch,
                           Error *err) {
    const FullCheck *check = state;
    if (!g_private_get(&own_run))
        g_private_set(&own_run, g_new0(Run, 1));
    Run *run = g_private_get(&own_run);
    IcudaShadow *shadow = &run->shadow;
    bool lacks_maps = false;
    drop_maps(run);
    *shadow = (IcudaShadow){0};
    size_states(&check->plan, launch, shadow);
    run->maps =
        written_take_maps(check->parameter_bytes, launch->arguments, MOST_MAP_BYTES, &lacks_maps);
    shadow->is_partial |= lacks_maps;

    cudaError_t status = lay_out_scratch(run, err);
    if (!status)
        status = device_if_open()->fill((void *)run->scratch, 0, shadow->watched - run->scratch,
                                        launch->stream);
    if (!status && run->watched->len)
        status = copy(run->watched->data, shadow->watched, run->watched->len * sizeof(IcudaWatched),
                      true, launch->stream);
    return explain(status ? status : exchange(run, module, true, launch->stream), err);
}

static void tell_if_partial(FullCheck *check, const IcudaShadow *shadow) {
    const char *unmodelled = check->plan.unmodelled;
    if ((!unmodelled && !shadow->is_partial) || check->told_partial_in == this_cell.number)
        return;
    check->told_partial_in = this_cell.number;
    g_autofree char *kernel = text_symbol_title(check->plan.program->entry->name);
    if (unmodelled)
        fprintf(stderr,
                "The check of %s is partial: it does not follow what %s reads and writes.\n",
                kernel, unmodelled);
    else
        fprintf(stderr,
                "The check of %s is partial: its threads wait for each other through memory, or "
                "it uses more memory than the check can follow.\n",
                kernel);
}

static cudaError_t collect(void *state, DeviceModule *module, const DeviceLaunch *launch,
                           Error *err) {
    FullCheck *check = state;
    Run *run = g_private_get(&own_run);
    cudaError_t status = exchange(run, module, false, launch->stream);
    if (status)
        return explain(status, err);
    run->has_all_writes = !check->plan.hides_global_writes;
    full_report(&check->plan, &run->shadow, launch, err);
    if (!err->kind)
        tell_if_partial(check, &run->shadow);
    return cudaSuccess;
}

const TwinAnalysis full_analysis = {&full_code_hooks, open_check, prepare, collect};

void full_note_applied(const GArray *parameter_bytes, void *const *arguments) {
    Run *run = g_private_get(&own_run);
    bool is_known = run && run->has_all_writes;
    if (!is_known)
        written_note_launch(parameter_bytes, arguments);
    for (guint i = 0; is_known && i < run->maps->len; i++)
        written_note_map(&g_array_index(run->maps, WrittenMap, i));
    if (run)
        drop_maps(run);
}
