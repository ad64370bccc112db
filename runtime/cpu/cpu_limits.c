#include "runtime/cpu/cpu_limits.h"

#include <glib.h>
#include <stdint.h>

#include "runtime/cpu/interpreter/device_heap.h"
#include "runtime/shared/numbers.h"

enum { STACK_ALIGNMENT = 16 };

static struct {
    _Atomic size_t value;
    size_t most;
} limits[] = {
    [cudaLimitStackSize] = {1024, 512 << 10},
    [cudaLimitPrintfFifoSize] = {64 << 20, SIZE_MAX},
    [cudaLimitMallocHeapSize] = {DEVICE_HEAP_FIRST_BYTES, (size_t)1 << 36},
    [cudaLimitDevRuntimeSyncDepth] = {2, 24},
    [cudaLimitDevRuntimePendingLaunchCount] = {2048, SIZE_MAX},
    [cudaLimitMaxL2FetchGranularity] = {64, 128},
    [cudaLimitPersistingL2CacheSize] = {0, SIZE_MAX},
};

cudaError_t cpu_get_limit(enum cudaLimit limit, size_t *value) {
    if ((size_t)limit >= G_N_ELEMENTS(limits))
        return cudaErrorUnsupportedLimit;
    *value = limits[limit].value;
    return cudaSuccess;
}

cudaError_t cpu_set_limit(enum cudaLimit limit, size_t value) {
    if ((size_t)limit >= G_N_ELEMENTS(limits))
        return cudaErrorUnsupportedLimit;
    if (value > limits[limit].most ||
        (limit == cudaLimitMallocHeapSize && !device_heap_resize(value)))
        return cudaErrorInvalidValue;
    if (limit == cudaLimitStackSize)
        value = round_up(value, STACK_ALIGNMENT);
    limits[limit].value = value;
    return cudaSuccess;
}

size_t cpu_stack_bytes(void) {
    return limits[cudaLimitStackSize].value;
}
