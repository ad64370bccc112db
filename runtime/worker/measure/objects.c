#include "runtime/worker/measure/objects.h"

#include <string.h>

#include "runtime/base/variables.h"
#include "runtime/worker/guard.h"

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

static const IcudaObject *find_copier(const Library *library, const RunSpec *run,
                                      const char *name) {
    LIST_EACH (Binding, binding, run->bindings) {
        if (!g_str_equal(binding->name, name))
            continue;
        for (const IcudaObject *row = library->objects; row && row->symbol; row++)
            if (row->save && g_str_equal(row->symbol, binding->symbol))
                return row;
    }
    return NULL;
}

// Those that the cell does not name are among them, as a pointer or a reference may lead there.
Objects *objects_new(const Library *library, const RunSpec *run) {
    g_autoptr(GArray) variables = variables_list();
    Objects *objects = g_malloc0(sizeof *objects + variables->len * sizeof(Object));
    ARRAY_EACH (const Variable, variable, variables) {
        if (!variable->has_destructor)
            continue;
        Object *object = &objects->at[objects->count++];
        *object = (Object){variable->name, (void *)variable->address, variable->size,
                           find_copier(library, run, variable->name), NULL};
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
