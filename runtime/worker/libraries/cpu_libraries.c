#include "runtime/worker/libraries/cpu_libraries.h"

#include <glib.h>

#include "runtime/worker/libraries/dense_calls.h"
#include "runtime/worker/libraries/dense_handles.h"
#include "runtime/worker/libraries/fft.h"
#include "runtime/worker/libraries/matmul.h"
#include "runtime/worker/libraries/random.h"

// By a library's prefix.
static const struct {
    const char *prefix;
    void *(*find)(const char *symbol);
} parts[] = {
    {"cublas", dense_calls_find},   {"cublas", dense_handles_find},
    {"cusolver", dense_calls_find}, {"cusolver", dense_handles_find},
    {"cublasLt", matmul_find},      {"cufft", fft_find},
    {"curand", random_find},
};

void *cpu_libraries_find(const char *symbol) {
    const NvidiaLibrary *library = nvidia_library_of(symbol);
    void *function = NULL;
    for (size_t i = 0; library && !function && i < G_N_ELEMENTS(parts); i++)
        if (g_str_equal(library->prefix, parts[i].prefix))
            function = parts[i].find(symbol);
    return function;
}

bool cpu_libraries_have(const NvidiaLibrary *library) {
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (g_str_equal(library->prefix, parts[i].prefix))
            return true;
    return false;
}
