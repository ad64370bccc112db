#include "runtime/api/cudart_loader.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

static char *cudart_path;

void cudart_use(const char *path) {
    g_free(cudart_path);
    cudart_path = path && *path ? g_strdup(path) : NULL;
}

CudartFunction *cudart_find_in(void *library, const char *name) {
    void *address = dlsym(library, name);
    CudartFunction *function;
    memcpy(&function, &address, sizeof function);
    return function;
}

CudartFunction *cudart_find(const char *name) {
    static void *_Atomic library;
    if (!library && cudart_path)
        library = dlopen(cudart_path, RTLD_LAZY);
    return cudart_find_in(library ? library : RTLD_NEXT, name);
}
