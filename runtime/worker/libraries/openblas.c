#include "runtime/worker/libraries/openblas.h"

#include <dlfcn.h>
#include <signal.h>

#include "runtime/worker/libraries/jobs.h"
#include "runtime/worker/libraries/matrix.h"

// Its threads start with it, and must not take the signals that are meant for the cell's.
static void *load(const char *file) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return library;
}

static char letter_of(cudaDataType type) {
    return type == CUDA_R_32F ? 's' : type == CUDA_R_64F ? 'd' : type == CUDA_C_32F ? 'c' : 'z';
}

void *openblas_find(const char *call, const char *name, cudaDataType type) {
    static void *_Atomic library;
    const char *file = g_getenv("ICUDA_OPENBLAS");
    if (!library)
        library = load(file && *file ? file : "libopenblas.so.0");
    char symbol[16];
    g_snprintf(symbol, sizeof symbol, "%s_", name);
    g_strdelimit(symbol, "?", letter_of(type));
    g_strdelimit(symbol, "#", letter_of(number_real_part(type)));
    void *function = library ? dlsym(library, symbol) : NULL;
    if (function)
        return function;
    Error err = {0};
    error_set(&err, ERROR_UNSUPPORTED, "%s needs OpenBLAS on the CPU device: %s", call, dlerror());
    error_add_line(&err, "  Install it (sudo apt-get install libopenblas0), or set ICUDA_OPENBLAS "
                         "to the path of one that has LAPACK.");
    job_refuse(&err);
    return NULL;
}
