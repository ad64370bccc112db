#include "runtime/arrays/own_kernel.h"

#include "runtime/arrays/access.h"
#include "runtime/base/uplink.h"

static bool build(const Device *device, const OwnKernelSource *source, Answer *answer, Error *err) {
    DeviceIdentity identity;
    if (!access_check(device->identify(device->current(), &identity), "naming the device", err))
        return false;
    g_autofree char *text = g_strdup_printf("#include <%s>\n", source->header);
    return uplink_ask(&(Ask){ASK_COMPILE, .build = {text, source->name, identity.arch}}, answer,
                      err);
}

static bool load(const Device *device, const OwnKernelSource *source, const Answer *answer,
                 OwnKernel *own, Error *err) {
    g_autofree char *ptx = NULL;
    if (!g_file_get_contents(answer->built.ptx, &ptx, NULL, NULL))
        return error_set(err, ERROR_CUDA, "the code of %s has left the compile cache",
                         source->header);
    DeviceCode code = {.cubin_path = answer->built.cubin, .ptx = ptx};
    DeviceModule *module = NULL;
    size_t bytes = 0;

    cudaError_t status = device->module_load(&code, &module, err);
    if (status && err->kind)
        return false;
    for (int i = 0; status == cudaSuccess && i < OWN_KERNEL_VARIABLES && source->variables[i]; i++)
        status = device->module_global(module, source->variables[i], &own->variables[i], &bytes);
    if (status == cudaSuccess)
        status = device->module_kernel(module, answer->built.symbol, &own->kernel);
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
    g_auto(Answer) answer = {0};
    if (build(device, source, &answer, err) && load(device, source, &answer, &fresh, err))
        g_hash_table_insert(loaded, g_steal_pointer(&key), kept = g_memdup2(&fresh, sizeof fresh));
    return kept;
}
