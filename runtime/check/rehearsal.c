#include "runtime/check/rehearsal.h"

#include "runtime/base/running.h"
#include "runtime/memory/memory.h"

enum {
    // A kernel that follows pointers may find new memory on each run, so after this many runs all
    // of the device's is saved.
    GUESSES = 3,
    MOST_RUNS = GUESSES + 3,
};

bool rehearsal_is_interrupted(void *unused G_GNUC_UNUSED) {
    return running_interrupted();
}

void rehearsal_clear(Rehearsal *rehearsal) {
    g_clear_pointer(&rehearsal->snapshot, snapshot_free);
}

bool rehearsal_undo_fault(const Rehearsal *rehearsal) {
    if (!device_if_open()->recover || running_interrupted())
        return false;
    device_if_open()->recover();
    return snapshot_restore(rehearsal->snapshot) == cudaSuccess;
}

// The host may be watching pinned memory, or writing to it.
static bool can_save(const Rehearsal *rehearsal, const Allocation *allocation) {
    return allocation->kind != ALLOCATION_PINNED &&
           (allocation->kind != ALLOCATION_MANAGED || rehearsal->saves_managed);
}

static bool add_unsaved(Rehearsal *rehearsal, const GPtrArray *unsaved) {
    rehearsal->has_grown = true;
    for (guint i = 0; i < unsaved->len; i++) {
        if (!can_save(rehearsal, unsaved->pdata[i]))
            return false;
        if (!g_ptr_array_find(rehearsal->writable, unsaved->pdata[i], NULL))
            g_ptr_array_add(rehearsal->writable, unsaved->pdata[i]);
    }
    return true;
}

static void add_whole_device(Rehearsal *rehearsal) {
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rehearsal->writable->len; i++)
        g_hash_table_add(known, rehearsal->writable->pdata[i]);
    g_autoptr(GPtrArray) live = memory_list();
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (allocation->kind != ALLOCATION_INTERNAL && can_save(rehearsal, allocation) &&
            allocation->device == device_if_open()->current() &&
            !g_hash_table_contains(known, allocation))
            g_ptr_array_add(rehearsal->writable, live->pdata[i]);
    }
}

static bool save(Rehearsal *rehearsal) {
    rehearsal_clear(rehearsal);
    rehearsal->snapshot =
        snapshot_take(rehearsal->writable, rehearsal->most_bytes, rehearsal->launch->stream);
    return rehearsal->snapshot != NULL;
}

// What does not fit may be a large input, so the twin is asked what it really writes.
static bool save_first_guess(Rehearsal *rehearsal) {
    if (save(rehearsal))
        return true;
    g_ptr_array_set_size(rehearsal->writable, 0);
    return save(rehearsal);
}

// Leaves `status` set if it could not be undone.
static TwinResult run_form_and_undo(Rehearsal *rehearsal, TwinForm form, bool quiet, Error *err) {
    if (!twin_load(rehearsal->twin, form, err))
        return (TwinResult){.verdict = TWIN_FAILED};
    TwinOptions options = {.form = form,
                           .quiet = quiet,
                           .writable = rehearsal->writable,
                           .limit_s = rehearsal->limit_s,
                           .should_stop = rehearsal_is_interrupted};
    TwinResult result = twin_run(rehearsal->twin, rehearsal->launch, &options, err);
    rehearsal->status = snapshot_restore(rehearsal->snapshot);
    if (rehearsal->status && rehearsal_undo_fault(rehearsal))
        rehearsal->status = cudaSuccess; // The kernel itself will have it, and be named for it.
    return result;
}

static TwinResult run_and_undo(Rehearsal *rehearsal, bool quiet, Error *err) {
    TwinForm form = twin_quickest_form(rehearsal->twin);
    TwinResult result = run_form_and_undo(rehearsal, form, quiet, err);
    bool is_open = result.verdict == TWIN_DOUBTFUL || result.verdict == TWIN_FAILED;
    if (form != TWIN_SCOUT || !is_open || rehearsal->status)
        return result;
    error_clear(err);
    return run_form_and_undo(rehearsal, TWIN_THOROUGH, quiet, err);
}

// What a kernel prints on its way to a failed assert is there to explain it.
static void replay_output(Rehearsal *rehearsal, const Error *finding) {
    if (finding->kind != ERROR_DEVICE_ASSERT || !twin_traits(rehearsal->twin)->prints)
        return;
    Error same = {0};
    g_autoptr(GPtrArray) unsaved = run_and_undo(rehearsal, false, &same).unsaved;
    error_clear(&same);
    device_if_open()->synchronize(); // Flushes it.
}

static RehearsalOutcome outcome_of(TwinVerdict verdict) {
    static const RehearsalOutcome outcomes[] = {
        [TWIN_CLEAN] = REHEARSAL_CLEAN,          [TWIN_FINDING] = REHEARSAL_FINDING,
        [TWIN_UNSAVED] = REHEARSAL_IRREVERSIBLE, [TWIN_UNSAVABLE] = REHEARSAL_IRREVERSIBLE,
        [TWIN_STOPPED] = REHEARSAL_CUT_SHORT,    [TWIN_FAILED] = REHEARSAL_REFUSED,
    };
    return outcomes[verdict];
}

RehearsalOutcome rehearsal_run(Rehearsal *rehearsal, Error *err) {
    rehearsal->has_grown = false;
    if (!rehearsal->snapshot && !save_first_guess(rehearsal))
        return REHEARSAL_IRREVERSIBLE;
    for (int runs = 1;; runs++) {
        TwinResult result = run_and_undo(rehearsal, true, err);
        g_autoptr(GPtrArray) unsaved = result.unsaved;
        if (result.verdict != TWIN_FINDING)
            error_clear(err);
        else if (!rehearsal->status)
            replay_output(rehearsal, err);
        if (rehearsal->status)
            return REHEARSAL_FAULT;
        if (result.verdict != TWIN_UNSAVED || runs == MOST_RUNS)
            return outcome_of(result.verdict);
        if (runs == GUESSES)
            add_whole_device(rehearsal);
        if (!add_unsaved(rehearsal, unsaved) || !save(rehearsal))
            return REHEARSAL_IRREVERSIBLE;
    }
}
