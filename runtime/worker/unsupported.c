#include "runtime/worker/unsupported.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/base/nvidia_libraries.h"
#include "runtime/device/device.h"
#include "runtime/worker/guard.h"

static const char *const nvidia_files[] = {"/libcu", "/libnv", "/libnccl", "/libnpp"};

// A call does not say which function it meant, so each name has a function of its own.
enum { REFUSAL_COUNT = 256 };
static const char *refused_names[REFUSAL_COUNT]; // Interned. The last is shared, and has none.

static bool needs_gpu(const char *symbol) {
    const NvidiaLibrary *library = nvidia_library_of(symbol);
    return library && library->needs_gpu;
}

// It returns only on a thread that is not the cell's. No library takes this status for success.
static int refuse(int index) {
    const char *symbol = refused_names[index];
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

// clang-format off
#define SIXTEEN(EACH, high)                                                                        \
    EACH(high##0) EACH(high##1) EACH(high##2) EACH(high##3) EACH(high##4) EACH(high##5)            \
    EACH(high##6) EACH(high##7) EACH(high##8) EACH(high##9) EACH(high##a) EACH(high##b)            \
    EACH(high##c) EACH(high##d) EACH(high##e) EACH(high##f)
#define EVERY_INDEX(EACH)                                                                          \
    SIXTEEN(EACH, 0x0) SIXTEEN(EACH, 0x1) SIXTEEN(EACH, 0x2) SIXTEEN(EACH, 0x3)                    \
    SIXTEEN(EACH, 0x4) SIXTEEN(EACH, 0x5) SIXTEEN(EACH, 0x6) SIXTEEN(EACH, 0x7)                    \
    SIXTEEN(EACH, 0x8) SIXTEEN(EACH, 0x9) SIXTEEN(EACH, 0xa) SIXTEEN(EACH, 0xb)                    \
    SIXTEEN(EACH, 0xc) SIXTEEN(EACH, 0xd) SIXTEEN(EACH, 0xe) SIXTEEN(EACH, 0xf)
#define DEFINE_REFUSAL(index) static int refuse_##index(void) { return refuse(index); }
#define LIST_REFUSAL(index) refuse_##index,
EVERY_INDEX(DEFINE_REFUSAL)
static int (*const refusals[REFUSAL_COUNT])(void) = {EVERY_INDEX(LIST_REFUSAL)};
// clang-format on

static void *refusal_for(const char *symbol) {
    const char *name = g_intern_string(symbol);
    int index = 0;
    while (index < REFUSAL_COUNT - 1 && refused_names[index] && refused_names[index] != name)
        index++;
    if (index < REFUSAL_COUNT - 1)
        refused_names[index] = name;
    return (void *)(uintptr_t)refusals[index];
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
