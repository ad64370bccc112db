// %timeit: measures a statement, and sends the figures with this device's peaks.
#include "runtime/include/host/icuda/timeit.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/arrays/preview/show.h"
#include "runtime/base/running.h"
#include "runtime/base/variables.h"
#include "runtime/shared/messages.h"
#include "runtime/shared/text.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/library.h"
#include "runtime/worker/measure/host_values.h"
#include "runtime/worker/measure/measure.h"
#include "runtime/worker/measure/objects.h"
#include "runtime/worker/measure/rates.h"
#include "runtime/worker/statics.h"

// Effects on the host. What %timeit's code does on the host, beyond the variables that are mere
// bytes. Objects that can be copied are put back, and the rest is found so that the cell can name
// it.

typedef struct HostEffects HostEffects;

static void host_effects_free(HostEffects *effects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostEffects, host_effects_free)

struct HostEffects {
    const RunSpec *run;
    Objects *objects;
    // From each static's address to its bytes after the first run, which may have initialised it.
    GHashTable *statics;
};

static HostEffects *host_effects_new(const Library *library, const RunSpec *run) {
    HostEffects *effects = g_new(HostEffects, 1);
    *effects = (HostEffects){run, objects_new(library, run), NULL};
    return effects;
}

static void host_effects_free(HostEffects *effects) {
    objects_free(effects->objects);
    g_clear_pointer(&effects->statics, g_hash_table_unref);
    g_free(effects);
}

// These three run cell code. The second is for before each run but the first, and the third for
// after the last.
static void host_effects_save(void *effects) {
    objects_save(((HostEffects *)effects)->objects);
}

static void copy_static(void *address, void *size, void *copies) {
    g_hash_table_insert(copies, address, g_bytes_new(address, GPOINTER_TO_SIZE(size)));
}

static void host_effects_undo(void *context) {
    HostEffects *effects = context;
    objects_restore(effects->objects);
    if (effects->statics)
        return;
    effects->statics = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    statics_for_each(copy_static, effects->statics);
}

static void host_effects_finish(void *effects) {
    objects_restore(((HostEffects *)effects)->objects);
    objects_discard_copies(((HostEffects *)effects)->objects);
}

static void add_if_changed(void *address, void *copy, void *names) {
    size_t size;
    const void *bytes = g_bytes_get_data(copy, &size);
    Dl_info symbol;
    if (!size || memcmp(address, bytes, size) == 0 || !dladdr(address, &symbol) ||
        !symbol.dli_sname)
        return;
    g_autofree char *name = text_demangle(symbol.dli_sname);
    g_ptr_array_add(names, (void *)g_intern_string(name));
}

// A stream or another handle points to a type that has no size, and a literal lies in a library.
static bool leads_to_host_memory(Variable variable) {
    Element element = variable.element;
    bool is_handle = element.type && !element.size && !g_str_equal(element.type, "void");
    if (is_handle || variable.only_numbers || g_str_has_suffix(variable.type, " const*"))
        return false;
    const char *storage = (const char *)variable.address;
    for (size_t at = 0; at + sizeof(void *) <= variable.size; at += sizeof(void *)) {
        void *word;
        memcpy(&word, storage + at, sizeof word);
        if (host_values_is_foreign_address((uintptr_t)word) && !dladdr(word, &(Dl_info){0}))
            return true;
    }
    return false;
}

// Adds the interned names of the variables that keep a change, and of those that lead to host
// memory which the timed code may have written.
static void host_effects_list(const HostEffects *effects, GPtrArray *changed, GPtrArray *pointers) {
    objects_list_changed(effects->objects, changed);
    if (effects->statics)
        g_hash_table_foreach(effects->statics, add_if_changed, changed);
    LIST_EACH (Binding, binding, effects->run->bindings) {
        const char *name = binding->is_timed ? variables_find(binding->name).name : NULL;
        if (name && !objects_has_copy(effects->objects, name) &&
            !g_ptr_array_find(changed, name, NULL) && leads_to_host_memory(variables_find(name)))
            g_ptr_array_add(pointers, (void *)name);
    }
}

// Timing

typedef struct {
    void (*run)(void *context);
    void *context;
    HostEffects *effects;
} Timed;

static void run_timed(void *context) {
    const Timed *timed = context;
    timed->run(timed->context);
}

static void undo_timed(void *timed) {
    host_effects_undo(((Timed *)timed)->effects);
}

static bool time_and_show(const IcudaTimeit *options, Timed timed, Frame frame, Error *err) {
    g_autofree char *label = g_strdup(options->label);
    g_autoptr(HostEffects) effects = timed.effects =
        host_effects_new(this_cell.library, this_cell.spec);
    g_autoptr(GPtrArray) stayed = g_ptr_array_new(), pointers = g_ptr_array_new();
    MeasureRequest request = {.run = run_timed,
                              .context = &timed,
                              .frame = frame,
                              .stayed = stayed,
                              .reset = undo_timed,
                              .is_warm = options->is_warm,
                              .tables_first_run = true};
    Measurement result = {0};
    if (running_try(host_effects_save, effects, err))
        measure_code(&request, &result, err);
    Error later = {0};
    guard_hold_interrupts(true);
    running_try(host_effects_finish, effects, err->kind ? &later : err);
    guard_hold_interrupts(false);
    error_clear(&later);
    if (err->kind)
        return false;
    host_effects_list(effects, stayed, pointers);
    Timings timings = {result, options->is_warm,         rates_of(options->amounts, &result),
                       label,  LIST_OF_POINTERS(stayed), LIST_OF_POINTERS(pointers)};
    return show_figures(&(Ask){ASK_SHOW_TIMINGS, .show.timings = timings}, err);
}

static const char *name_of(const char *symbol) {
    g_autofree char *name = text_kernel_name(symbol);
    return g_intern_string(name);
}

const char *icuda_function_name(const void *address) {
    const Library *library = library_at((uintptr_t)address);
    for (guint i = 0; library && i < library->image.functions->len; i++)
        if (g_array_index(library->image.functions, Function, i).address == address)
            return name_of(g_array_index(library->image.functions, Function, i).symbol);
    for (guint i = 0; library && i < library->image.stubs->len; i++)
        if (g_array_index(library->image.stubs, Stub, i).function == address)
            return name_of(g_array_index(library->image.stubs, Stub, i).symbol);
    return NULL;
}

void icuda_timeit(const IcudaTimeit *options, void (*run)(void *context), void *context,
                  size_t context_bytes, void *frame) {
    Frame callers = {__builtin_dwarf_cfa(), frame, context, context_bytes / sizeof(uintptr_t)};
    callers.high = MAX(callers.high, callers.low);
    Error err = {0};
    if (!rates_check("%timeit", options->amounts, &err) ||
        !time_and_show(options, (Timed){run, context, NULL}, callers, &err))
        running_fail(&err);
}
