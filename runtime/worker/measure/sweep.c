#include "runtime/worker/measure/sweep.h"

#include "runtime/base/variables.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"
#include "runtime/worker/lifetime.h"
#include "runtime/worker/measure/answer.h"
#include "runtime/worker/measure/backup.h"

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

json_t *sweep_begin(const json_t *request, Error *err) {
    json_auto_t *plain = json_array();
    const char *name;
    json_t *record;
    json_object_foreach (variables_all(), name, record)
        if (!lifetime_has_destructor(name))
            json_array_append(plain, record);
    start();
    return backup_save(json_get_string(request, "file"), plain, err);
}

json_t *sweep_recover(const json_t *request, Error *err) {
    bool was_replaced = !sweep.has_begun, is_last = json_get_bool(request, "is_last");
    if (was_replaced)
        start();
    if (is_last)
        answer_forget();
    if ((was_replaced || is_last) && !backup_restore(json_object_get(request, "backup"), err))
        return NULL;
    if (sweep.refusal.kind) {
        error_move(err, &sweep.refusal);
        return NULL;
    }
    return json_pack("{s:b}", "was_replaced", was_replaced);
}

void sweep_protect_memory(void) {
    memory_protect(sweep.last_serial);
}

const char *sweep_name_of(const Allocation *allocation) {
    const json_t *pointer = variables_pointing_at(allocation->address);
    const char *name = pointer ? json_get_string(pointer, "name") : allocation->name;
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
