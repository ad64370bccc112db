#include "runtime/worker/measure/objects.h"

#include <string.h>

#include "runtime/base/variables.h"
#include "runtime/shared/json.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/lifetime.h"

typedef struct {
    const char *name; // Interned.
    void *storage;
    size_t size;
    const IcudaObject *copier; // NULL if there is none.
    void *saved;               // The copier's copy, or else the bytes.
} Object;

struct Objects {
    size_t count;
    Object at[];
};

static const IcudaObject *find_copier(const Library *library, const json_t *bindings,
                                      const char *name) {
    size_t i;
    const json_t *binding;
    json_array_foreach (bindings, i, binding) {
        if (!g_str_equal(json_get_string(binding, "name"), name))
            continue;
        for (const IcudaObject *row = library->objects; row && row->symbol; row++)
            if (row->save && g_str_equal(row->symbol, json_get_string(binding, "symbol")))
                return row;
    }
    return NULL;
}

// Those that the cell does not name are among them, as a pointer or a reference may lead there.
Objects *objects_new(const Library *library, const json_t *bindings) {
    Objects *objects =
        g_malloc0(sizeof *objects + json_object_size(variables_all()) * sizeof(Object));
    const char *name;
    const json_t *record;
    json_object_foreach (variables_all(), name, record) {
        if (!lifetime_has_destructor(name))
            continue;
        Object *object = &objects->at[objects->count++];
        *object = (Object){
            g_intern_string(name), (void *)(uintptr_t)json_get_int(record, "address"),
            (size_t)json_get_int(record, "size"), find_copier(library, bindings, name), NULL};
        if (!object->copier)
            object->saved = g_memdup2(object->storage, object->size);
    }
    return objects;
}

void objects_free(Objects *objects) {
    for (size_t i = 0; i < objects->count; i++)
        if (!objects->at[i].copier)
            g_free(objects->at[i].saved);
    g_free(objects);
}

void objects_save(Objects *objects) {
    for (Object *object = objects->at; object < objects->at + objects->count; object++)
        if (object->copier)
            object->saved = object->copier->save(object->storage);
}

// An assignment that is cut short leaves its object broken.
void objects_restore(const Objects *objects) {
    guard_hold_interrupts(true);
    for (const Object *object = objects->at; object < objects->at + objects->count; object++)
        if (object->copier && object->saved)
            object->copier->restore(object->storage, object->saved);
    guard_hold_interrupts(false);
}

void objects_discard_copies(Objects *objects) {
    for (Object *object = objects->at; object < objects->at + objects->count; object++)
        if (object->copier && object->saved)
            object->copier->discard(g_steal_pointer(&object->saved));
}

bool objects_has_copy(const Objects *objects, const char *name) {
    for (const Object *object = objects->at; object < objects->at + objects->count; object++)
        if (object->copier && g_str_equal(object->name, name))
            return true;
    return false;
}

void objects_list_changed(const Objects *objects, GPtrArray *names) {
    for (const Object *object = objects->at; object < objects->at + objects->count; object++)
        if (!object->copier && object->size &&
            memcmp(object->storage, object->saved, object->size) != 0)
            g_ptr_array_add(names, (void *)object->name);
}
