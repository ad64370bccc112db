#include "runtime/arrays/own_kernel.h"

#include "runtime/arrays/access.h"
#include "runtime/base/uplink.h"
#include "runtime/shared/json.h"

static json_t *build(const Device *device, const OwnKernelSource *source, Error *err) {
    DeviceIdentity identity;
    if (!access_check(device->identify(device->current(), &identity), "naming the device", err))
        return NULL;
    g_autofree char *text = g_strdup_printf("#include <%s>\n", source->header);
    return uplink_call(json_pack("{s:s, s:s, s:[s], s:i}", "type", "compile", "text", text, "names",
                                 source->name, "arch", identity.arch),
                       err);
}

static bool load(const Device *device, const OwnKernelSource *source, const json_t *built,
                 OwnKernel *own, Error *err) {
    g_autofree char *ptx = NULL;
    if (!g_file_get_contents(json_get_string(built, "ptx"), &ptx, NULL, NULL))
        return error_set(err, ERROR_CUDA, "the code of %s has left the compile cache",
                         source->header);
    DeviceCode code = {.cubin_path = json_get_string(built, "cubin"), .ptx = ptx};
    const char *symbol = json_get_string(json_object_get(built, "lowered"), source->name);
    DeviceModule *module = NULL;
    size_t bytes = 0;

    cudaError_t status = device->module_load(&code, &module, err);
    if (status && err->kind)
        return false;
    for (int i = 0; status == cudaSuccess && i < OWN_KERNEL_VARIABLES && source->variables[i]; i++)
        status = device->module_global(module, source->variables[i], &own->variables[i], &bytes);
    if (status == cudaSuccess)
        status = device->module_kernel(module, symbol, &own->kernel);
    return access_check(status, "loading the code that reads an array", err);
}

const OwnKernel *own_kernel_find(const Device *device, const OwnKernelSource *source, Error *err) {
    static GHashTable *loaded;
    if (!loaded)
        loaded = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_strdup_printf("%d %s", device->current(), source->name);
    OwnKernel *kept = g_hash_table_lookup(loaded, key), fresh = {0};
    if (kept)
        return kept;
    json_auto_t *built = build(device, source, err);
    if (built && load(device, source, built, &fresh, err))
        g_hash_table_insert(loaded, g_steal_pointer(&key), kept = g_memdup2(&fresh, sizeof fresh));
    return kept;
}
