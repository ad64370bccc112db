#include "runtime/worker/host_libraries.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdio.h>

#include "runtime/api/api.h"
#include "runtime/base/text.h"
#include "runtime/device/device.h"

#define CXX_LIBRARY "libstdc++.so.6"

static char *cudart_path;
static void **cout;
static void *(*flush_ostream)(void *stream);

// A compiler that is not the system's, as in a conda environment, may need a newer library.
static void *open_compilers_cxx_library(const char *host_compiler) {
    const char *argv[] = {host_compiler, "-print-file-name=" CXX_LIBRARY, NULL};
    g_autofree char *path = NULL;
    if (!*host_compiler ||
        !g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, &path, NULL, NULL, NULL) ||
        !g_path_is_absolute(g_strstrip(path)))
        return NULL;
    return dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
}

bool host_libraries_start(const char *host_compiler, const char *cudart, Error *err) {
    cudart_path = g_strdup(cudart);
    api_use_cudart(cudart);
    if (!open_compilers_cxx_library(host_compiler) && !host_libraries_add(CXX_LIBRARY, err))
        return false;
    cout = dlsym(RTLD_DEFAULT, "_ZSt4cout");
    *(void **)&flush_ostream = dlsym(RTLD_DEFAULT, "_ZNSo5flushEv");
    return host_libraries_add(LIBM_SO, err);
}

bool host_libraries_add(const char *path, Error *err) {
    return dlopen(path, RTLD_LAZY | RTLD_GLOBAL) ||
           error_set(err, ERROR_USAGE, "cannot load a library: %s", dlerror());
}

static bool cudart_defines(const char *symbol) {
    if (!*cudart_path || !g_str_has_prefix(symbol + strspn(symbol, "_"), "cuda"))
        return false;
    void *cudart = dlopen(cudart_path, RTLD_LAZY);
    return cudart && dlsym(cudart, symbol);
}

bool host_libraries_supply(const char *symbol, Error *err) {
    if (dlsym(RTLD_DEFAULT, symbol) || !cudart_defines(symbol)) {
        g_autofree char *name = text_demangle(symbol);
        return error_set(err, ERROR_COMPILE, "%s is declared but never defined", name);
    }
    const Device *device = device_get(err);
    if (!device)
        return false;
    device->select(device->current());
    return host_libraries_add(cudart_path, err);
}

void host_libraries_flush(void) {
    // std::cout has no vtable until a cell includes <iostream>.
    if (cout && *cout && flush_ostream)
        flush_ostream(cout);
    fflush(stdout);
    fflush(stderr);
}
