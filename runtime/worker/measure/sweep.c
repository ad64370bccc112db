#include "runtime/worker/measure/sweep.h"

#include "runtime/base/variables.h"
#include "runtime/memory/memory.h"
#include "runtime/worker/measure/checkpoint.h"
#include "runtime/worker/measure/outputs.h"

static struct {
    bool has_begun;       // In this worker.
    uint64_t last_serial; // Of the notebook's own allocations.
    Error refusal;        // Why it cannot go on.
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

void sweep_protect_memory(void) {
    memory_protect(sweep.last_serial);
}

const char *sweep_name_of(const Allocation *allocation) {
    const char *pointer = variables_pointing_at(allocation->address).name;
    const char *name = pointer ? pointer : allocation->name;
    return *name ? name : "an unnamed array";
}

// An object that changes may free an array in doing so, and is then the one to name.
bool sweep_check_undoable(const Objects *objects, Error *err) {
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
