#include "runtime/check/twin_run.h"

#include "runtime/check/twin_memory.h"
#include "runtime/check/verdicts.h"
#include "runtime/device/stream_table.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"
#include "runtime/shared/twin/instrument.h"

enum {
    MOST_RUNS = 8, // A kernel that follows pointers may find more memory to copy on each.
    GRACE_US = 10000,
    POLLING_LIMIT_US = 1000000,  // For a twin that may be waiting for other work.
    WATCHDOG_LIMIT_US = 1000000, // Half of what Windows gives a kernel on a GPU with a display.
    HEAP_GROWTH = 8,
    STACK_GROWTH = 4,
    MOST_GROWTHS = 2,
    SPILL_BYTES = 1024,
};

const char twin_run_waits[] = "it waits for the host or for other work, or is too slow to tell";
static const char no_room[] = "there was no room for the copies that its check needs";

typedef struct {
    const TwinRun *run;
    const Slice *slice;
    const Device *device;
    Bay *bay;
    uint64_t tag;
    uint64_t heap_bytes;
    size_t stack_limit; // 0 to leave the device's as it is.
    unsigned growths;
    bool is_to_repeat;
} Attempt;

// Private memory

static int compare_indices(const void *a, const void *b) {
    return compare_numbers(*(const guint *)a, *(const guint *)b);
}

// False if the memory at `address` cannot be copied.
static bool add_copy(Layout *layout, uint64_t address) {
    guint index;
    if (!reachable_search(layout->reachable, address, &index))
        return true;
    if (g_array_index(layout->reachable, ReachableRange, index).kind != REACHABLE_EXACT)
        return false;
    for (guint i = 0; i < layout->copied->len; i++)
        if (g_array_index(layout->copied, guint, i) == index)
            return true;
    g_array_append_val(layout->copied, index);
    return true;
}

// An array needs one if a store to it may feed a load from it.
static bool list_copies(const TwinRun *run, Layout *layout) {
    const Slice *slice = run->twin->slice;
    bool is_possible = true;
    for (unsigned i = 0; slice->fed && i < run->targets->count; i++) {
        SourceSet leading = targets_sharing(run->targets, i);
        if (leading & (slice->feeding | slice->fed) &&
            slice->feeding & (leading | SOURCE_UNKNOWN) && slice->fed & (leading | SOURCE_UNKNOWN))
            is_possible &= add_copy(layout, run->targets->bounds[i].begin);
    }
    for (guint i = 0; i < run->twin->learned->len; i++)
        is_possible &= add_copy(layout, g_array_index(run->twin->learned, uint64_t, i));
    g_array_sort(layout->copied, compare_indices);
    return is_possible;
}

// The most that one call may add to the stack.
static size_t frame_bytes(const KernelFacts *facts) {
    size_t most = 0;
    for (guint i = 0; i < facts->variables->len; i++) {
        const PtxVariable *variable = facts->variables->pdata[i];
        most = MAX(most, variable->space == PTX_LOCAL ? variable->bytes : 0);
    }
    return most + SPILL_BYTES;
}

// Beside its calls, a stack has the kernel's own frame, the last callee's and the examiner's.
static size_t stack_margin(const Slice *slice) {
    return slice->has_open_stack ? 3 * frame_bytes(slice->facts) : 0;
}

// Starting

static const char *obstacle_for(cudaError_t status) {
    if (status == cudaErrorMemoryAllocation)
        return no_room;
    return status ? "its twin could not run" : NULL;
}

static const char *arrange(Attempt *attempt) {
    const TwinRun *run = attempt->run;
    g_autoptr(GArray) reachable = reachable_ranges(!run->targets->is_narrow);
    g_autoptr(GArray) copied = g_array_new(false, false, sizeof(guint));
    Layout layout = {reachable, copied, attempt->heap_bytes,
                     attempt->stack_limit - stack_margin(attempt->slice),
                     slice_discovers(attempt->slice)};
    if (!list_copies(run, &layout))
        return "its addresses depend on what it writes to memory that only the driver knows";
    return obstacle_for(bay_arrange(attempt->bay, &layout, run->launch->stream));
}

static const char *start(Attempt *attempt) {
    const TwinRun *run = attempt->run;
    const Targets *targets = run->targets;
    const char *obstacle = arrange(attempt);
    if (obstacle)
        return obstacle;
    g_autofree TwinArgument *argument = g_malloc(instrument_argument_bytes(attempt->slice->facts));
    argument->context = bay_context(attempt->bay);
    argument->tag = attempt->tag = verdicts_new_tag(run->twin, run->launch, targets, run->site);
    for (unsigned i = 0; i < targets->count; i++)
        argument->sources[i] = (TwinRange){targets->bounds[i].begin, targets->bounds[i].end,
                                           bay_shift_at(attempt->bay, targets->bounds[i].begin), 0};
    DeviceLaunch launch = *run->launch;
    launch.stream = run->node ? run->capture : launch.stream;
    cudaError_t status = bay_queue_copies(attempt->bay, launch.stream);
    return obstacle_for(status ? status : twin_start(run->twin, &launch, argument));
}

// Waiting

// Once a thread has ended early, others may wait for it for ever.
static cudaError_t wait_for_end(const Attempt *attempt, TwinSignals *signals) {
    cudaStream_t stream = attempt->run->launch->stream;
    int64_t began = g_get_monotonic_time();
    int64_t limit_us = attempt->slice->polls ? POLLING_LIMIT_US : INT64_MAX;
    if (device_attribute(cudaDevAttrKernelExecTimeout))
        limit_us = MIN(limit_us, WATCHDOG_LIMIT_US);
    cudaError_t status;
    while ((status = attempt->device->stream_query(stream)) == cudaErrorNotReady) {
        int64_t waited_us = g_get_monotonic_time() - began;
        if (signals->stopped == attempt->tag)
            limit_us = MIN(limit_us, 2 * waited_us + GRACE_US);
        if (waited_us > limit_us || running_interrupted())
            signals->stop = attempt->tag;
        stream_table_rest(waited_us);
    }
    return status;
}

// The kernel itself will have the fault, and be named for it.
static void recover_from_own_fault(const Attempt *attempt) {
    DeviceFault fault = {0};
    if (attempt->device->fault && attempt->device->fault(&fault) &&
        fault.kernel == attempt->run->twin->kernel)
        attempt->device->recover();
    error_clear(&fault.error);
}

static const char *learn_copies(Attempt *attempt) {
    GArray *learned = attempt->run->twin->learned;
    guint known = learned->len;
    bay_list_wanted(attempt->bay, attempt->run->launch->stream, learned);
    attempt->is_to_repeat = learned->len > known;
    return "it follows pointers through too many arrays that it also writes";
}

static const char *explain_stop(Attempt *attempt, TwinStop reason) {
    attempt->is_to_repeat = (reason == TWIN_STOP_STACK || reason == TWIN_STOP_HEAP) &&
                            attempt->growths++ < MOST_GROWTHS;
    switch (reason) {
    case TWIN_STOP_FOREIGN_CODE:
        return "it calls through a pointer to code that was compiled with another cell";
    case TWIN_STOP_STACK:
        attempt->stack_limit *= STACK_GROWTH;
        return "its calls go too deep";
    case TWIN_STOP_HEAP:
        attempt->heap_bytes *= HEAP_GROWTH;
        return "it allocates too much on the device";
    case TWIN_STOP_UNCOPIED:
        return learn_copies(attempt);
    default:
        return twin_run_waits;
    }
}

static void note_unapplied(const TwinRun *run, Error *err) {
    if (!run->twin->source->is_initialiser) // That array is not kept.
        error_add_line(err, "  The launch was not applied: your arrays are as they were.");
}

static void report_interrupt(const TwinRun *run, Error *err) {
    g_autofree char *kernel = text_symbol_title(run->twin->source->symbol);
    g_autofree char *place = running_describe(run->site);
    error_set(err, ERROR_INTERRUPT, "the cell was interrupted while %s was being checked", kernel);
    if (place)
        error_add_line(err, "  launched at %s", place);
    note_unapplied(run, err);
}

static void check_callee(const TwinRun *run, uint64_t address, Error *err) {
    g_autofree char *kernel = text_symbol_title(run->twin->source->symbol);
    if (!run->twin->source->check_callee(kernel, address, run->launch->stream, err))
        note_unapplied(run, err);
}

// A finding counts only if the twin saw what the kernel would. It did not if it skipped a store for
// want of a copy.
static bool is_believed(const Attempt *attempt, const TwinSignals *signals) {
    return !(signals->stopped == attempt->tag && signals->reason == TWIN_STOP_UNCOPIED) &&
           !(signals->strayed == attempt->tag && attempt->slice->fed &&
             attempt->run->targets->unlisted);
}

static const char *judge(Attempt *attempt, TwinSignals *signals, Error *err) {
    const TwinRun *run = attempt->run;
    bool believes = is_believed(attempt, signals);
    if (signals->found && verdicts_take_finding(attempt->tag, run->launch->stream, err)) {
        if (believes)
            note_unapplied(run, err);
        else
            error_clear(err);
    }
    if (!err->kind && signals->stop == attempt->tag && running_interrupted())
        report_interrupt(run, err);
    if (!err->kind && signals->stopped == attempt->tag && signals->reason == TWIN_STOP_FOREIGN_CODE)
        check_callee(run, signals->callee, err);
    if (err->kind)
        return NULL;
    if (signals->stopped == attempt->tag)
        return explain_stop(attempt, (TwinStop)signals->reason);
    return believes ? NULL : "it reaches an array through a pointer that lies outside it";
}

static const char *run_to_end(Attempt *attempt, Error *err) {
    attempt->is_to_repeat = false;
    if (attempt->stack_limit &&
        attempt->device->set_limit(cudaLimitStackSize, attempt->stack_limit))
        return "there was no room for the stack that its check needs";
    TwinSignals *signals = twin_memory_signals(attempt->device->current());
    if (signals)
        signals->reason = TWIN_STOP_ASKED;
    const char *obstacle = start(attempt);
    if (obstacle)
        return obstacle;
    signals = twin_memory_signals(attempt->device->current());
    cudaError_t status = wait_for_end(attempt, signals);
    if (status)
        recover_from_own_fault(attempt);
    return status && !signals->found ? obstacle_for(status) : judge(attempt, signals, err);
}

const char *twin_run(const TwinRun *run, Error *err) {
    cudaStream_t stream = run->launch->stream;
    const void *owner = stream == cudaStreamPerThread ? (void *)g_thread_self() : stream;
    Attempt attempt = {.run = run,
                       .slice = run->twin->slice,
                       .device = device_if_open(),
                       .bay = bay_of(run->node ? run->node : owner)};
    if (!run->awaits)
        return start(&attempt);
    size_t own_limit = 0, heap_limit = 0;
    if (attempt.slice->has_open_stack && !attempt.device->get_limit(cudaLimitStackSize, &own_limit))
        attempt.stack_limit = 2 * own_limit + stack_margin(attempt.slice);
    if (attempt.slice->allocates)
        attempt.device->get_limit(cudaLimitMallocHeapSize, &heap_limit);
    attempt.heap_bytes = heap_limit;
    const char *obstacle = run_to_end(&attempt, err);
    for (int runs = 1; attempt.is_to_repeat && runs < MOST_RUNS; runs++)
        obstacle = run_to_end(&attempt, err);
    if (attempt.stack_limit)
        attempt.device->set_limit(cudaLimitStackSize, own_limit);
    return obstacle;
}
