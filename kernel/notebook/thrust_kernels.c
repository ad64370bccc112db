#include "kernel/notebook/thrust_kernels.h"

#include "kernel/compile/cache/cache.h"
#include "runtime/shared/json.h"

#define IN_LOCAL_NAMES "icuda" // Every step and variable has it in its name.

bool thrust_kernels_are_plain(const Reach *whole) {
    FOR_EACH (const Part, part, whole->parts) {
        ItemKind kind = part->item->kind;
        if (kind == ITEM_TYPE || kind == ITEM_FUNCTION || kind == ITEM_DEVICE_VARIABLE ||
            kind == ITEM_VERBATIM)
            return false;
    }
    return true;
}

bool thrust_kernels_have_lasting_names(const GPtrArray *stubs) {
    FOR_EACH (const char, stub, stubs)
        if (strstr(stub, IN_LOCAL_NAMES))
            return false;
    return true;
}

void thrust_kernels_keep(Notebook *notebook, const char *key, json_t *module) {
    if (!json_object_get(notebook->thrust_modules, key))
        json_object_set_new(notebook->thrust_modules, key, json_object());
    json_t *kept = json_copy(module);
    json_object_del(kept, "warnings");
    json_object_set_new(json_object_get(notebook->thrust_modules, key),
                        json_get_string(module, "ptx"), kept);
}

static bool has_kernel(const json_t *module, const char *symbol) {
    size_t i;
    const json_t *kernel;
    json_array_foreach (json_object_get(module, "kernels"), i, kernel)
        if (g_str_equal(json_get_string(kernel, "symbol"), symbol))
            return true;
    return false;
}

bool thrust_kernels_are_in(const json_t *module, const GPtrArray *stubs) {
    FOR_EACH (const char, stub, stubs)
        if (!has_kernel(module, stub))
            return false;
    return true;
}

// The cache may have dropped a module's files.
json_t *thrust_kernels_find(const Notebook *notebook, const char *key, const GPtrArray *stubs) {
    const char *ptx;
    json_t *module;
    json_object_foreach (json_object_get(notebook->thrust_modules, key), ptx, module)
        if (thrust_kernels_are_in(module, stubs) && cache_touch(ptx) &&
            cache_touch(json_get_string(module, "cubin")))
            return json_incref(module);
    return NULL;
}
