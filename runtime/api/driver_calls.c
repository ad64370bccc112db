// The driver and the runtime number their statuses, devices and stream flags alike.
#include "runtime/api/driver_calls.h"

#include <cuda.h>

#include "runtime/api/api.h"
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/base/running.h"
#include "runtime/check/tensor_maps.h"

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

// Calls that the driver still makes

static __typeof__(cuTensorMapEncodeTiled) *_Atomic drivers_encode;
static __typeof__(cuGetProcAddress) *_Atomic drivers_look_up;

// 0 for the packed types.
static unsigned bytes_of(CUtensorMapDataType type) {
    static const uint8_t sizes[] = {
        [CU_TENSOR_MAP_DATA_TYPE_UINT8] = 1,       [CU_TENSOR_MAP_DATA_TYPE_UINT16] = 2,
        [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = 2,     [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = 2,
        [CU_TENSOR_MAP_DATA_TYPE_UINT32] = 4,      [CU_TENSOR_MAP_DATA_TYPE_INT32] = 4,
        [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = 4,     [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = 4,
        [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = 4, [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = 4,
        [CU_TENSOR_MAP_DATA_TYPE_UINT64] = 8,      [CU_TENSOR_MAP_DATA_TYPE_INT64] = 8,
        [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = 8};
    return (unsigned)type < G_N_ELEMENTS(sizes) ? sizes[type] : 0;
}

static CUresult encode_tiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                             void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                             const cuuint32_t *box, const cuuint32_t *steps,
                             CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                             CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    CUresult status = drivers_encode(map, type, rank, address, sizes, strides, box, steps,
                                     interleave, swizzle, promotion, fill);
    TensorShape shape = {(uint64_t)address, bytes_of(type), rank, sizes, strides, box, steps};
    if (status || interleave || !shape.element_bytes)
        return status;
    tensor_maps_note(map, &shape);
    Error err = {0};
    if (this_cell.check == CHECK_OFF || tensor_maps_check(&shape, &err))
        return CUDA_SUCCESS;
    running_add_place(&err, SITE_OF_CALLER());
    running_fail(&err);
    return CUDA_SUCCESS;
}

static cudaError_t intercept(cudaError_t status, const char *symbol, void **function) {
    if (!status && *function && g_str_equal(symbol, "cuTensorMapEncodeTiled"))
        *function = driver_calls_find(symbol, *function);
    return status;
}

static CUresult look_up(const char *symbol, void **function, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *result) {
    CUresult status = drivers_look_up(symbol, function, version, flags, result);
    return (CUresult)intercept((cudaError_t)status, symbol, function);
}

static unsigned long long search_flags(unsigned long long flags) {
    return flags == cudaEnableDefault && call_is_per_thread() ? cudaEnablePerThreadDefaultStream
                                                              : flags;
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *driverStatus) {
    return SERVE_ON_GPU(intercept(
        CUDART(cudaGetDriverEntryPoint, symbol, funcPtr, search_flags(flags), driverStatus), symbol,
        funcPtr));
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned int cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
    return SERVE_ON_GPU(intercept(CUDART(cudaGetDriverEntryPointByVersion, symbol, funcPtr,
                                         cudaVersion, search_flags(flags), driverStatus),
                                  symbol, funcPtr));
}
#endif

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
    ROW("cuGetProcAddress_v2", look_up),
    ROW("cuTensorMapEncodeTiled", encode_tiled),
};

void *driver_calls_find(const char *symbol, void *original) {
    if (g_str_equal(symbol, "cuTensorMapEncodeTiled"))
        drivers_encode = (__typeof__(cuTensorMapEncodeTiled) *)(uintptr_t)original;
    if (g_str_equal(symbol, "cuGetProcAddress_v2"))
        drivers_look_up = (__typeof__(cuGetProcAddress) *)(uintptr_t)original;
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (g_str_equal(symbol, calls[i].symbol))
            return (void *)(uintptr_t)calls[i].function;
    return NULL;
}
