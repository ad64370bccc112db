// A kernel's symbol tells what it does only if none of the user's code went into it. So kernels are
// shared only between units that define nothing which a template could find, such as an operator,
// and only those with no type that is local to a statement, such as a lambda's.
#include "kernel/notebook/thrust_kernels.h"

#include "kernel/compile/cache/cache.h"
#include "runtime/shared/json.h"

#define IN_LOCAL_NAMES "icuda" // Every step and variable has it in its name.

static bool defines_code(const Reach *reach) {
    FOR_EACH (const Part, part, reach->parts) {
        ItemKind kind = part->item->kind;
        if (kind == ITEM_TYPE || kind == ITEM_FUNCTION || kind == ITEM_DEVICE_VARIABLE ||
            kind == ITEM_VERBATIM)
            return true;
    }
    return false;
}

void thrust_kernels_keep(Notebook *notebook, const char *key, const Reach *whole, json_t *module) {
    if (defines_code(whole) || json_get_bool(module, "is_relocatable"))
        return;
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

// The cache may have dropped the module's files.
static bool serves(const json_t *module, const GPtrArray *stubs) {
    FOR_EACH (const char, stub, stubs)
        if (strstr(stub, IN_LOCAL_NAMES) || !has_kernel(module, stub))
            return false;
    return cache_touch(json_get_string(module, "ptx")) &&
           cache_touch(json_get_string(module, "cubin"));
}

json_t *thrust_kernels_find(const Notebook *notebook, const char *key, const Reach *host,
                            const GPtrArray *stubs) {
    json_t *modules = defines_code(host) ? NULL : json_object_get(notebook->thrust_modules, key);
    const char *ptx;
    json_t *module;
    json_object_foreach (modules, ptx, module)
        if (serves(module, stubs))
            return json_incref(module);
    return NULL;
}
