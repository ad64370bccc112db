#include "runtime/worker/measure/trial.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/api/api.h"
#include "runtime/base/variables.h"
#include "runtime/memory/memory.h"
#include "runtime/worker/bindings.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/measure/checkpoint.h"
#include "runtime/worker/measure/coverage.h"
#include "runtime/worker/measure/measure.h"
#include "runtime/worker/measure/objects.h"
#include "runtime/worker/measure/outputs.h"
#include "runtime/worker/measure/rates.h"

// The sweep

static struct {
    bool has_begun;       // In this worker.
    uint64_t last_serial; // Of the notebook's own allocations.
    bool is_brief; // The reference is, so native code for each variant would not repay its build.
    Error refusal; // Why it cannot go on.
} sweep;

static void start(void) {
    sweep.has_begun = true;
    sweep.last_serial = memory_last_serial();
    error_clear(&sweep.refusal);
}

bool sweep_begin(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err) {
    start();
    return checkpoint_write(ask->tune.file, err);
}

bool sweep_recover(const Ask *ask, Answer *answer, Error *err) {
    answer->was_replaced = !sweep.has_begun;
    if (answer->was_replaced)
        start();
    if (ask->tune.is_last)
        outputs_forget();
    if ((answer->was_replaced || ask->tune.is_last) && !checkpoint_read(ask->tune.file, err))
        return false;
    return !sweep.refusal.kind || error_move(err, &sweep.refusal);
}

// Calls memory_protect for the notebook's own allocations.
static void sweep_protect_memory(void) {
    memory_protect(sweep.last_serial);
}

// Borrowed.
static const char *sweep_name_of(const Allocation *allocation) {
    const char *pointer = variables_pointing_at(allocation->address).name;
    const char *name = pointer ? pointer : allocation->name;
    return *name ? name : "an unnamed array";
}

// False, from now until the sweep ends, once one of `objects` has changed, or a trial has tried to
// free one of those allocations.
// An object that changes may free an array in doing so, and is then the one to name.
static bool sweep_check_undoable(const Objects *objects, Error *err) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    objects_list_changed(objects, names);
    const char *changed = names->len ? names->pdata[0] : NULL;
    const Allocation *spared = memory_protect(sweep.last_serial);
    if (!sweep.refusal.kind && changed) {
        error_set(&sweep.refusal, ERROR_USAGE,
                  "%%%%tune cannot undo what its cell does to %s, so the sweep has stopped",
                  changed);
        error_add_line(&sweep.refusal,
                       "  %s keeps that change. Declare it in this cell, or leave it unchanged.",
                       changed);
    } else if (!sweep.refusal.kind && spared) {
        error_set(&sweep.refusal, ERROR_USAGE,
                  "%%%%tune repeats its cell, so that cannot free %s, which an earlier cell made",
                  sweep_name_of(spared));
        error_add_line(&sweep.refusal, "  It has not been freed.");
    }
    return !sweep.refusal.kind || error_set(err, ERROR_USAGE, "%s", sweep.refusal.message);
}

// A trial

enum { TRIAL_TIME_US = 50000, BRIEF_US = 200000 };

// A variable of the cell's own. It is in no table, so that it replaces none of the notebook's.
typedef struct {
    const IcudaStep *step;
    char *storage;
    size_t length;
} Local;

typedef struct {
    const Library *library;
    const RunSpec *run;
    const IcudaStep *first_timed, *end; // At the end is TRIAL_AMOUNTS, or the step with no `run`.
    GArray *locals;
    HostValues *inputs; // What each run starts from.
    Objects *objects;
    guint lasting_locals; // Those from the steps before `first_timed`.
    uint64_t last_serial; // Of the allocations that were there before.
    bool is_reference;
    int64_t began_us;
    Bench *bench;
    Measurement measurement;
    IcudaAmounts amounts;
    Error failure;
} Trial;

// Variables

// The array that the trial has made, and that `local` points to; or NULL.
static const Allocation *array_of(const Trial *trial, const Local *local) {
    uint64_t address = 0;
    if (local->step->pointee.type_name && !local->step->is_reference && local->length > 0)
        memcpy(&address, local->storage, sizeof address);
    const Allocation *found = address ? memory_find(address) : NULL;
    bool is_own = found && found->address == address && found->serial > trial->last_serial &&
                  found->kind != ALLOCATION_VARIABLE && found->kind != ALLOCATION_INTERNAL;
    return is_own ? found : NULL;
}

// The last of `locals` is taken out first, so that a destructor that fails is not run again.
static void destroy_locals(Trial *trial, guint keep) {
    while (trial->locals->len > keep) {
        Local local = g_array_index(trial->locals, Local, trial->locals->len - 1);
        g_array_set_size(trial->locals, trial->locals->len - 1);
        for (size_t i = local.length; local.step->destroy && i > 0; i--)
            local.step->destroy(local.storage + (i - 1) * local.step->size);
        const Allocation *array = array_of(trial, &local);
        if (array)
            memory_free_quietly(array->address);
        free(local.storage);
    }
}

static void declare_local(Trial *trial, const IcudaStep *step) {
    size_t length = step->length ? step->length() : 1, bytes = 0;
    void *storage = NULL;
    if (!g_size_checked_mul(&bytes, length, step->size) ||
        posix_memalign(&storage, MAX(step->alignment, sizeof(void *)), MAX(bytes, 1)) != 0) {
        Error err = {0};
        error_set(&err, ERROR_OUT_OF_MEMORY, "there is no room for a variable of the cell");
        running_fail(&err);
        return;
    }
    memset(storage, 0, bytes);
    bindings_fix(library_import(trial->library, step->symbol), storage);
    // It has no length, and so nothing to destroy, until its initialiser has finished.
    g_array_append_vals(trial->locals, &(Local){step, storage, 0}, 1);
    step->run(storage);
    g_array_index(trial->locals, Local, trial->locals->len - 1).length = length;
}

// Answers

typedef bool Visit(const Trial *trial, const Output *output, Error *err);

static bool visit_notebooks(const Trial *trial, const Allocation *allocation, Visit *visit,
                            Error *err) {
    g_autofree char *key = g_strdup_printf("%" PRIu64, allocation->serial);
    Output output = {key, sweep_name_of(allocation), allocation,
                     variables_pointing_at(allocation->address).element};
    return visit(trial, &output, err);
}

static bool visit_local(const Trial *trial, const Local *local, Visit *visit, Error *err) {
    const Allocation *array = array_of(trial, local);
    LIST_EACH (Binding, binding, trial->run->bindings)
        if (array && array->size && g_str_equal(binding->symbol, local->step->symbol))
            return visit(trial,
                         &(Output){binding->name, binding->name, array,
                                   variables_describe_element(&local->step->pointee)},
                         err);
    return true;
}

// Visits the notebook's arrays, and those of the cell's first `locals` variables.
static bool visit_arrays(const Trial *trial, guint locals, Visit *visit, Error *err) {
    host_values_put_back(
        trial->inputs); // Arrays keep their names, even if the cell swaps two pointers.
    g_autoptr(GPtrArray) live = memory_list();
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (allocation->kind != ALLOCATION_INTERNAL && allocation->serial <= trial->last_serial &&
            allocation->size && !visit_notebooks(trial, allocation, visit, err))
            return false;
    }
    for (guint i = 0; i < locals; i++)
        if (!visit_local(trial, &g_array_index(trial->locals, Local, i), visit, err))
            return false;
    return true;
}

static Tolerance tolerance_of(const Trial *trial) {
    return (Tolerance){trial->run->rtol, trial->run->atol};
}

static bool judge_answer(const Trial *trial, const Output *output, Error *err) {
    if (!trial->is_reference)
        return outputs_check(output, tolerance_of(trial), err);
    return outputs_keep(output, err) &&
           coverage_choose(output, measure_has_changed(trial->bench, output->allocation), err);
}

static bool fill(const Trial *trial G_GNUC_UNUSED, const Output *output, Error *err) {
    return coverage_fill(output, err);
}

static bool judge_coverage(const Trial *trial, const Output *output, Error *err) {
    return coverage_judge(output, trial->is_reference, tolerance_of(trial), err);
}

// The values that it then runs on are ours, so a failure is not held against the variant.
static bool check_coverage(const Trial *trial, Error *err) {
    if (!measure_start_again(trial->bench, err) ||
        !visit_arrays(trial, trial->lasting_locals, fill, err))
        return false;
    if (measure_run_again(trial->bench, err))
        return visit_arrays(trial, trial->locals->len, judge_coverage, err) &&
               measure_start_again(trial->bench, err);
    if (err->kind == ERROR_INTERRUPT || api_device_is_lost())
        return false;
    error_clear(err);
    return (!trial->is_reference || coverage_give_up(err)) &&
           measure_start_again(trial->bench, err);
}

static void compute_amounts(void *context) {
    Trial *trial = context;
    objects_restore(trial->objects);
    host_values_put_back(trial->inputs);
    trial->end->run(&trial->amounts);
}

// They are computed from the notebook's variables as they were before the run.
static bool find_amounts(Trial *trial, Error *err) {
    return !trial->end->run ||
           (running_try(compute_amounts, trial, err) && rates_check("%%tune", trial->amounts, err));
}

static bool inspect(void *context, Bench *bench, Error *err) {
    Trial *trial = context;
    trial->bench = bench;
    api_finish_work();
    if (trial->is_reference)
        sweep.is_brief = g_get_monotonic_time() - trial->began_us < BRIEF_US;
    return sweep_check_undoable(trial->objects, err) &&
           visit_arrays(trial, trial->locals->len, judge_answer, err) && find_amounts(trial, err) &&
           (!coverage_has_outputs() || check_coverage(trial, err));
}

// Running

static const IcudaStep *find_end(const IcudaStep *steps, const RunSpec *run) {
    const IcudaStep *step = steps;
    for (; step->run; step++)
        LIST_EACH (Binding, binding, run->bindings)
            if (!g_strcmp0(binding->symbol, step->symbol) &&
                g_str_equal(binding->name, TRIAL_AMOUNTS))
                return step;
    return step;
}

// The arrays that open the cell are made once, outside the timing.
static const IcudaStep *find_first_timed(const IcudaStep *steps, const IcudaStep *end) {
    const IcudaStep *first = steps;
    for (const IcudaStep *step = steps; step + 1 < end && step->symbol; step++)
        if (step->owns_array)
            first = step + 1;
    return first;
}

static void run_timed_steps(void *context) {
    Trial *trial = context;
    destroy_locals(trial, trial->lasting_locals);
    host_values_put_back(trial->inputs);
    for (const IcudaStep *step = trial->first_timed; step < trial->end; step++) {
        if (step->symbol)
            declare_local(trial, step);
        else
            step->run(NULL);
    }
}

static void restore_objects(void *trial) {
    objects_restore(((Trial *)trial)->objects);
}

static void set_up_and_measure(void *context) {
    Trial *trial = context;
    objects_save(trial->objects);
    for (const IcudaStep *step = trial->library->steps; step < trial->first_timed; step++)
        declare_local(trial, step);
    trial->lasting_locals = trial->locals->len;
    if (trial->is_reference)
        coverage_begin();
    MeasureRequest request = {.run = run_timed_steps,
                              .context = trial,
                              .inspect = inspect,
                              .reset = restore_objects,
                              .time_us = TRIAL_TIME_US,
                              .is_brief = &sweep.is_brief};
    trial->began_us = g_get_monotonic_time();
    measure_code(&request, &trial->measurement, &trial->failure);
}

static void tear_down(void *trial) {
    destroy_locals(trial, 0);
}

static void put_objects_back(void *context) {
    Trial *trial = context;
    objects_restore(trial->objects);
    objects_discard_copies(trial->objects);
}

static void clean_up(Trial *trial, Error *err) {
    Error later = {0};
    const Library *library = trial->library;
    guard_run(library, library->steps, tear_down, trial, err->kind ? &later : err);
    guard_hold_interrupts(true);
    guard_run(library, library->steps, put_objects_back, trial, err->kind ? &later : err);
    guard_hold_interrupts(false);
    host_values_put_back(trial->inputs);
    sweep_check_undoable(trial->objects, err->kind ? &later : err);
    error_clear(&later);
}

void trial_run(const Library *library, const RunSpec *run, TrialResult *result, Error *err) {
    g_autoptr(GArray) locals = g_array_new(false, false, sizeof(Local));
    g_autofree HostValues *inputs =
        host_values_save(g_malloc(host_values_size((Frame){0}, run)), (Frame){0}, run);
    g_autoptr(Objects) objects = objects_new(library, run);
    const IcudaStep *end = find_end(library->steps, run);
    Trial trial = {.library = library,
                   .run = run,
                   .is_reference = run->kind == RUN_REFERENCE,
                   .first_timed = find_first_timed(library->steps, end),
                   .end = end,
                   .locals = locals,
                   .inputs = inputs,
                   .objects = objects,
                   .last_serial = memory_last_serial()};
    if (trial.is_reference)
        outputs_forget();
    sweep_protect_memory();
    guard_run(library, library->steps, set_up_and_measure, &trial, err);
    clean_up(&trial, err);
    memory_protect(0);
    if (trial.failure.kind)
        error_move(err, &trial.failure);
    const Measurement *found = &trial.measurement;
    if (!err->kind && found->runs == 0)
        error_set(err, ERROR_EXIT_STATUS, "the cell called exit(0)");
    g_autofree char *remark = trial.is_reference && !err->kind ? coverage_describe() : NULL;
    if (!err->kind)
        *result = (TrialResult){*found, rates_of(trial.amounts, found), g_intern_string(remark)};
}
