// legacy.h: what CUDA 13 removed or changed but courses still teach, each with a warning that gives
// the modern form. It needs nothing else of icuda's, and nvcc can read it too.
#pragma once
#include <cuda_runtime.h>

#ifdef __NVCC__
#include "../../device/icuda/legacy_warp.h"
#endif

#if CUDART_VERSION >= 13000

#define ICUDA_REMOVED(modern) __attribute__((__deprecated__("CUDA 13 removed it; use " modern)))
// A template gives way to a program's own version. Inlined, the runtime's caller is the user's
// line.
#define ICUDA_LEGACY(modern)                                                                       \
    template <class = void>                                                                        \
    ICUDA_REMOVED(modern)                                                                          \
    __attribute__((__always_inline__)) inline cudaError_t

ICUDA_LEGACY("cudaDeviceSynchronize()") cudaThreadSynchronize() {
    return cudaDeviceSynchronize();
}

ICUDA_LEGACY("cudaDeviceReset()") cudaThreadExit() {
    return cudaDeviceReset();
}

ICUDA_LEGACY("cudaDeviceSetLimit") cudaThreadSetLimit(cudaLimit limit, size_t value) {
    return cudaDeviceSetLimit(limit, value);
}

ICUDA_LEGACY("cudaDeviceGetLimit") cudaThreadGetLimit(size_t *value, cudaLimit limit) {
    return cudaDeviceGetLimit(value, limit);
}

ICUDA_LEGACY("cudaDeviceSetCacheConfig") cudaThreadSetCacheConfig(cudaFuncCache preference) {
    return cudaDeviceSetCacheConfig(preference);
}

ICUDA_LEGACY("cudaDeviceGetCacheConfig") cudaThreadGetCacheConfig(cudaFuncCache *preference) {
    return cudaDeviceGetCacheConfig(preference);
}

// Managed memory

namespace icuda {
inline cudaMemLocation location_of(int device) {
    if (device == cudaCpuDeviceId)
        return {cudaMemLocationTypeHost, 0};
    return {cudaMemLocationTypeDevice, device};
}
} // namespace icuda

ICUDA_LEGACY(
    "cudaMemPrefetchAsync(p, bytes, cudaMemLocation{cudaMemLocationTypeDevice, device}, 0, stream)")
cudaMemPrefetchAsync(const void *start, size_t bytes, int device, cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(start, bytes, icuda::location_of(device), 0, stream);
}

ICUDA_LEGACY("cudaMemAdvise(p, bytes, advice, cudaMemLocation{cudaMemLocationTypeDevice, device})")
cudaMemAdvise(const void *start, size_t bytes, cudaMemoryAdvise advice, int device) {
    return cudaMemAdvise(start, bytes, advice, icuda::location_of(device));
}

ICUDA_LEGACY("cudaMemPrefetchAsync")
cudaMemPrefetchAsync_v2(const void *start, size_t bytes, cudaMemLocation location, unsigned flags,
                        cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(start, bytes, location, flags, stream);
}

ICUDA_LEGACY("cudaMemAdvise")
cudaMemAdvise_v2(const void *start, size_t bytes, cudaMemoryAdvise advice,
                 cudaMemLocation location) {
    return cudaMemAdvise(start, bytes, advice, location);
}

// Graphs, whose calls have gained an argument for the data of edges

#define ICUDA_WITHOUT_EDGES ICUDA_LEGACY("the form with edge data (or nullptr) before the count")

ICUDA_WITHOUT_EDGES cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                             const cudaGraphNode_t *to, size_t count) {
    return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

ICUDA_WITHOUT_EDGES cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                                const cudaGraphNode_t *to, size_t count) {
    return cudaGraphRemoveDependencies(graph, from, to, nullptr, count);
}

ICUDA_WITHOUT_EDGES cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                                      size_t *count) {
    return cudaGraphGetEdges(graph, from, to, nullptr, count);
}

ICUDA_WITHOUT_EDGES cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                                 size_t *count) {
    return cudaGraphNodeGetDependencies(node, nodes, nullptr, count);
}

ICUDA_WITHOUT_EDGES cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                                   size_t *count) {
    return cudaGraphNodeGetDependentNodes(node, nodes, nullptr, count);
}

ICUDA_WITHOUT_EDGES cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *dependencies, size_t count,
                                     cudaGraphNodeParams *parameters) {
    return cudaGraphAddNode(node, graph, dependencies, nullptr, count, parameters);
}

ICUDA_WITHOUT_EDGES cudaStreamUpdateCaptureDependencies(cudaStream_t stream,
                                                        cudaGraphNode_t *dependencies, size_t count,
                                                        unsigned flags = 0) {
    return cudaStreamUpdateCaptureDependencies(stream, dependencies, nullptr, count, flags);
}

ICUDA_WITHOUT_EDGES cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                             unsigned long long *id, cudaGraph_t *graph,
                                             const cudaGraphNode_t **dependencies, size_t *count) {
    return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, nullptr, count);
}

ICUDA_LEGACY("cudaStreamGetCaptureInfo, with edge data (or nullptr) before the count")
cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus *status,
                            unsigned long long *id = 0, cudaGraph_t *graph = 0,
                            const cudaGraphNode_t **dependencies = 0, size_t *count = 0) {
    return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, nullptr, count);
}

// Device properties

#define ICUDA_OLD_FIELDS(EACH)                                                                     \
    EACH(clockRate, cudaDevAttrClockRate)                                                          \
    EACH(memoryClockRate, cudaDevAttrMemoryClockRate)                                              \
    EACH(computeMode, cudaDevAttrComputeMode)                                                      \
    EACH(deviceOverlap, cudaDevAttrGpuOverlap)                                                     \
    EACH(kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout)                                   \
    EACH(maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth)                                   \
    EACH(singleToDoublePrecisionPerfRatio, cudaDevAttrSingleToDoublePrecisionPerfRatio)

// From here on, this is what cudaDeviceProp means.
struct cudaDeviceProp12 : cudaDeviceProp {
#define ICUDA_DECLARE(field, attribute)                                                            \
    int field ICUDA_REMOVED("cudaDeviceGetAttribute with " #attribute);
    ICUDA_OLD_FIELDS(ICUDA_DECLARE)
#undef ICUDA_DECLARE
    // Always 0, since that kind of launch has gone too.
    int cooperativeMultiDeviceLaunch ICUDA_REMOVED("one cooperative launch on each device");
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444
#endif
template <class = void>
cudaError_t cudaGetDeviceProperties(cudaDeviceProp12 *properties, int device) {
    cudaError_t status = cudaGetDeviceProperties(static_cast<cudaDeviceProp *>(properties), device);
#define ICUDA_READ(field, attribute)                                                               \
    if (status == cudaSuccess)                                                                     \
        status = cudaDeviceGetAttribute(&properties->field, attribute, device);
    ICUDA_OLD_FIELDS(ICUDA_READ)
#undef ICUDA_READ
    if (status == cudaSuccess)
        properties->cooperativeMultiDeviceLaunch = 0;
    return status;
}
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
#pragma GCC diagnostic pop

#define cudaDeviceProp cudaDeviceProp12

#undef ICUDA_OLD_FIELDS
#undef ICUDA_WITHOUT_EDGES
#undef ICUDA_LEGACY
#undef ICUDA_REMOVED

#endif
