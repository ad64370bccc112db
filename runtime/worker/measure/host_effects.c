#include "runtime/worker/measure/host_effects.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/base/variables.h"
#include "runtime/shared/text.h"
#include "runtime/worker/measure/host_values.h"
#include "runtime/worker/measure/objects.h"
#include "runtime/worker/statics.h"

struct HostEffects {
    const RunSpec *run;
    Objects *objects;
    // From each static's address to its bytes after the first run, which may have initialised it.
    GHashTable *statics;
};

HostEffects *host_effects_new(const Library *library, const RunSpec *run) {
    HostEffects *effects = g_new(HostEffects, 1);
    *effects = (HostEffects){run, objects_new(library, run), NULL};
    return effects;
}

void host_effects_free(HostEffects *effects) {
    objects_free(effects->objects);
    g_clear_pointer(&effects->statics, g_hash_table_unref);
    g_free(effects);
}

void host_effects_save(void *effects) {
    objects_save(((HostEffects *)effects)->objects);
}

static void copy_static(void *address, void *size, void *copies) {
    g_hash_table_insert(copies, address, g_bytes_new(address, GPOINTER_TO_SIZE(size)));
}

void host_effects_undo(void *context) {
    HostEffects *effects = context;
    objects_restore(effects->objects);
    if (effects->statics)
        return;
    effects->statics = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    statics_for_each(copy_static, effects->statics);
}

void host_effects_finish(void *effects) {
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

void host_effects_list(const HostEffects *effects, GPtrArray *changed, GPtrArray *pointers) {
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
