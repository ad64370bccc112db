#include "runtime/worker/lifetime.h"

#include <string.h>

#include "runtime/base/uplink.h"
#include "runtime/base/variables.h"
#include "runtime/check/unawaited.h"
#include "runtime/memory/arena.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"
#include "runtime/worker/bindings.h"
#include "runtime/worker/forwarding.h"
#include "runtime/worker/guard.h"

// A variable's storage, with the step that built it. That is NULL if an earlier worker ran it, and
// then there is nothing to destroy: only plain values outlive a worker.
typedef struct {
    const Library *library;
    const IcudaStep *step;
    char *storage;
    size_t length; // 1, unless the step has a `length`.
} Value;

// A variable that has left the tables, and is still to be destroyed.
typedef struct {
    Variable variable; // Without a name if there was none.
    Value value;
} Retired;

static GHashTable *values_with_destructors(void) {
    static GHashTable *by_name;
    if (!by_name)
        by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return by_name;
}

static char *spell_type(const Value *value) {
    const IcudaStep *step = value->step;
    if (!step->length)
        return variables_spell_type(step->type_name, step->is_reference);
    g_autofree char *array = g_strdup_printf("A%zu_%s", value->length, step->type_name() + 1);
    return text_demangle_type(array);
}

static Variable describe(const Value *value, const char *name) {
    const IcudaStep *step = value->step;
    g_autofree char *type = spell_type(value);
    Element element =
        step->pointee.type_name ? variables_describe_element(&step->pointee) : (Element){0};
    return variable_intern((Variable){name, type, (uintptr_t)value->storage,
                                      value->length * step->size, element, step->only_numbers,
                                      step->destroy, step->owns_array});
}

static Retired retire(const char *name) {
    Retired old = {variables_find(name), {0}};
    const Value *value = g_hash_table_lookup(values_with_destructors(), name);
    if (value)
        old.value = *value;
    g_hash_table_remove(values_with_destructors(), name);
    variables_remove(name);
    return old;
}

static void run_destructors(void *argument) {
    const Value *value = argument;
    for (size_t i = value->length; i > 0; i--)
        value->step->destroy(value->storage + (i - 1) * value->step->size);
}

static bool free_array_of(const void *pointer, Error *err) {
    uint64_t address;
    memcpy(&address, pointer, sizeof address);
    const Allocation *allocation = memory_find(address);
    if (!allocation || allocation->address != address || variables_pointing_at(address).name)
        return true;
    bool is_array = allocation->kind == ALLOCATION_PLAIN || allocation->kind == ALLOCATION_ARRAY ||
                    allocation->kind == ALLOCATION_MANAGED;
    unawaited_note_wait();
    return !is_array || memory_disown(allocation, 0, err) == cudaSuccess;
}

static bool destroy(Retired *old, const Variable *successor, bool with_array, Error *err) {
    if (!old->variable.name)
        return true;
    void *storage = (void *)old->variable.address;
    bool ok = true;
    forwarding_suspend();
    if (old->value.step)
        ok = guard_run(old->value.library, old->value.step, run_destructors, &old->value, err);
    else if (with_array && old->variable.element.type)
        ok = free_array_of(storage, err);
    forwarding_resume();
    bindings_redirect(&old->variable, successor);
    arena_release(storage, old->variable.size);
    return ok;
}

void lifetime_expect(const Library *library, const IcudaStep *step, const char *name) {
    // A length is not known yet, but any array of the same items will do for the old variable.
    size_t old_length = step->size ? variables_find(name).size / step->size : 0;
    g_autofree char *type = spell_type(&(Value){library, step, NULL, old_length});
    bindings_follow(library_import(library, step->symbol), name, type);
}

static void measure(void *argument) {
    Value *value = argument;
    value->length = value->step->length();
}

static bool allocate(Value *value, const char *name, Error *err) {
    const IcudaStep *step = value->step;
    if (step->length && !guard_run(value->library, step, measure, value, err))
        return false;
    if ((ptrdiff_t)value->length < 0)
        error_set(err, ERROR_USAGE, "the size of %s is negative (%td)", name,
                  (ptrdiff_t)value->length);
    else
        value->storage = arena_allocate(name, value->length, step->size, step->alignment, err);
    g_autofree char *place = value->storage ? NULL : lines_of_step(value->library, step);
    if (place)
        error_add_line(err, "  %s", place);
    return value->storage != NULL;
}

static bool initialise(const Value *value, const char *name, Error *err) {
    const IcudaStep *step = value->step;
    bindings_fix(library_import(value->library, step->symbol), value->storage);
    if (guard_run(value->library, step, step->run, value->storage, err))
        return true;
    lifetime_expect(value->library, step, name);
    arena_release(value->storage, value->length * step->size);
    return false;
}

bool lifetime_declare(const Library *library, const IcudaStep *step, const char *name, Error *err) {
    Value value = {library, step, NULL, 1};
    if (!allocate(&value, name, err) || !initialise(&value, name, err))
        return false;

    Retired old = retire(name);
    Variable variable = describe(&value, name);
    bindings_keep_address(&old.variable, &variable);
    variables_put(variable);
    if (step->destroy)
        g_hash_table_insert(values_with_destructors(), g_strdup(name),
                            g_memdup2(&value, sizeof value));
    bindings_follow(library_import(library, step->symbol), name, variable.type);
    bindings_refresh(name);

    // The kernel hears first, so that the new value is kept even if the old destructor crashes.
    Error later = {0};
    bool announced =
        uplink_ask(&(Ask){ASK_DECLARED, .declared = {step->symbol, variable}}, NULL, err);
    bool with_array = step->owns_array || old.variable.owns_array;
    bool destroyed = destroy(&old, &variable, with_array, announced ? err : &later);
    error_clear(&later);
    return announced && destroyed;
}

bool lifetime_forget(const char *name, Error *err) {
    Retired old = retire(name);
    bool ok = destroy(&old, NULL, true, err);
    bindings_drop(name);
    return ok;
}
