#include "runtime/worker/unsupported.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/device/device.h"
#include "runtime/shared/nvidia_libraries.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/stand_ins.h"

static const char *const nvidia_files[] = {"/libcu", "/libnv", "/libnccl", "/libnpp"};

static bool needs_gpu(const char *symbol) {
    const NvidiaLibrary *library = nvidia_library_of(symbol);
    return library && library->needs_gpu;
}

// It returns only on a thread that is not the cell's. No library takes this status for success.
static int refuse(const StandIn *stand_in, const uint64_t *arguments G_GNUC_UNUSED) {
    const char *symbol = stand_in ? stand_in->symbol : NULL;
    g_autofree char *name = nvidia_function_name(symbol ? symbol : "this call");
    Error err = {0};
    error_set(&err, ERROR_UNSUPPORTED, "%s needs a GPU: the %s device does not have %s", name,
              device_if_open()->kind,
              symbol ? nvidia_library_of(symbol)->title : "NVIDIA's libraries");
    g_clear_pointer(&name, g_free);
    guard_add_place(&err, NULL);
    running_fail(&err);
    error_clear(&err);
    return cudaErrorNotSupported;
}

static int refuse_unnamed(void) {
    return refuse(NULL, NULL);
}

static void *refusal_for(const char *symbol) {
    void *named = stand_in_new(&(StandIn){.serve = refuse, .symbol = g_intern_string(symbol)});
    return named ? named : (void *)(uintptr_t)refuse_unnamed;
}

// One that the worker serves, or that a library of the user's defines, is left alone.
static bool is_missing_or_nvidias(const void *function) {
    Dl_info found;
    if (!function || !dladdr(function, &found))
        return true;
    const char *file = strrchr(found.dli_fname, '/');
    for (size_t i = 0; file && i < G_N_ELEMENTS(nvidia_files); i++)
        if (g_str_has_prefix(file, nvidia_files[i]))
            return true;
    return false;
}

static bool is_part_of_driver(const char *file) {
    return g_str_has_prefix(file, "libcuda.so") || g_str_has_prefix(file, "libnvidia-");
}

bool unsupported_may_lack(const char *name) {
    if (!is_part_of_driver(name) &&
        (!needs_gpu(name) || !is_missing_or_nvidias(dlsym(RTLD_DEFAULT, name))))
        return false;
    const Device *device = device_get(NULL);
    return device && !device->runs_nvidia_libraries;
}

void unsupported_apply(const Image *image, void *handle) {
    GHashTableIter imports;
    g_hash_table_iter_init(&imports, image->imports);
    for (void *symbol, *import; g_hash_table_iter_next(&imports, &symbol, &import);)
        if (unsupported_may_lack(symbol) && is_missing_or_nvidias(dlsym(handle, symbol)))
            image_redirect(import, refusal_for(symbol));
}
