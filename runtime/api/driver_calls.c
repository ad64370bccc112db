// The driver and the runtime number their statuses, devices and stream flags alike.
#include "runtime/api/driver_calls.h"

#include "runtime/api/api.h"
#include "runtime/api/call.h"

// The driver API has no last error, so a failure is its caller's business alone.
#define AS_DRIVER(call) (mark = api_error_mark(), collected(call))

static _Thread_local uint64_t mark;

static cudaError_t collected(cudaError_t status) {
    Error handled = {0};
    api_take_error(mark, &handled);
    error_clear(&handled);
    return status;
}

static cudaError_t create_context(void **context, unsigned flags G_GNUC_UNUSED, int ordinal) {
    cudaError_t status = context ? AS_DRIVER(cudaSetDevice(ordinal)) : cudaErrorInvalidValue;
    if (!status)
        *context = call_device()->driver_context();
    return status;
}

static cudaError_t create_context_v4(void **context, const void *parameters G_GNUC_UNUSED,
                                     unsigned flags, int ordinal) {
    return create_context(context, flags, ordinal);
}

// The context holds the notebook's arrays and handles.
static cudaError_t keep_context(void) {
    return AS_DRIVER(cudaDeviceSynchronize());
}

static cudaError_t allocate(void **pointer, size_t bytes) {
    return bytes ? AS_DRIVER(cudaMalloc(pointer, bytes)) : cudaErrorInvalidValue;
}

static cudaError_t release(void *pointer) {
    return AS_DRIVER(cudaFree(pointer));
}

static cudaError_t create_stream_with_priority(cudaStream_t *stream, unsigned flags, int priority) {
    return AS_DRIVER(cudaStreamCreateWithPriority(stream, flags, priority));
}

static cudaError_t create_stream(cudaStream_t *stream, unsigned flags) {
    return create_stream_with_priority(stream, flags, 0);
}

static cudaError_t destroy_stream(cudaStream_t stream) {
    return AS_DRIVER(cudaStreamDestroy(stream));
}

#define ROW(symbol, function)                                                                      \
    { symbol, (void (*)(void))(function) }
static const struct {
    const char *symbol;
    void (*function)(void);
} calls[] = {
    ROW("cuCtxCreate_v2", create_context),
    ROW("cuCtxCreate_v4", create_context_v4),
    ROW("cuCtxDestroy_v2", keep_context),
    ROW("cuDevicePrimaryCtxReset_v2", keep_context),
    ROW("cuMemAlloc_v2", allocate),
    ROW("cuMemFree_v2", release),
    ROW("cuStreamCreate", create_stream),
    ROW("cuStreamCreateWithPriority", create_stream_with_priority),
    ROW("cuStreamDestroy_v2", destroy_stream),
};

void *driver_calls_find(const char *symbol) {
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (g_str_equal(symbol, calls[i].symbol))
            return (void *)(uintptr_t)calls[i].function;
    return NULL;
}
