// nvcc_api.h: the overloads of the runtime API that cuda_runtime.h shows to nvcc alone. Most take a
// device variable or a kernel where the C function takes its address.
#pragma once
#include <cuda_runtime.h>

// What `<<<...>>>` calls before the stub. Nonzero means that the stub is not to be called.
extern "C" __attribute__((__visibility__("default"))) unsigned
__cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes = 0,
                            struct CUstream_st *stream = 0);

#define ICUDA_ADDRESS(symbol) ((const void *)__builtin_addressof(symbol))
// Inlined, so that the runtime's caller is the user's line.
#define ICUDA_OVERLOAD __attribute__((__always_inline__)) static inline cudaError_t

template <class T>
ICUDA_OVERLOAD cudaMemcpyToSymbol(const T &symbol, const void *from, size_t bytes,
                                  size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return ::cudaMemcpyToSymbol(ICUDA_ADDRESS(symbol), from, bytes, offset, kind);
}

template <class T>
ICUDA_OVERLOAD
cudaMemcpyToSymbolAsync(const T &symbol, const void *from, size_t bytes, size_t offset = 0,
                        cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = 0) {
    return ::cudaMemcpyToSymbolAsync(ICUDA_ADDRESS(symbol), from, bytes, offset, kind, stream);
}

template <class T>
ICUDA_OVERLOAD cudaMemcpyFromSymbol(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return ::cudaMemcpyFromSymbol(to, ICUDA_ADDRESS(symbol), bytes, offset, kind);
}

template <class T>
ICUDA_OVERLOAD cudaMemcpyFromSymbolAsync(void *to, const T &symbol, size_t bytes, size_t offset = 0,
                                         cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                         cudaStream_t stream = 0) {
    return ::cudaMemcpyFromSymbolAsync(to, ICUDA_ADDRESS(symbol), bytes, offset, kind, stream);
}

template <class T>
ICUDA_OVERLOAD cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                              const cudaGraphNode_t *after, size_t after_count,
                                              const T &symbol, const void *from, size_t bytes,
                                              size_t offset, cudaMemcpyKind kind) {
    return ::cudaGraphAddMemcpyNodeToSymbol(node, graph, after, after_count, ICUDA_ADDRESS(symbol),
                                            from, bytes, offset, kind);
}

template <class T>
ICUDA_OVERLOAD cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                                const cudaGraphNode_t *after, size_t after_count,
                                                void *to, const T &symbol, size_t bytes,
                                                size_t offset, cudaMemcpyKind kind) {
    return ::cudaGraphAddMemcpyNodeFromSymbol(node, graph, after, after_count, to,
                                              ICUDA_ADDRESS(symbol), bytes, offset, kind);
}

template <class T>
ICUDA_OVERLOAD cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const T &symbol,
                                                    const void *from, size_t bytes, size_t offset,
                                                    cudaMemcpyKind kind) {
    return ::cudaGraphMemcpyNodeSetParamsToSymbol(node, ICUDA_ADDRESS(symbol), from, bytes, offset,
                                                  kind);
}

template <class T>
ICUDA_OVERLOAD cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *to,
                                                      const T &symbol, size_t bytes, size_t offset,
                                                      cudaMemcpyKind kind) {
    return ::cudaGraphMemcpyNodeSetParamsFromSymbol(node, to, ICUDA_ADDRESS(symbol), bytes, offset,
                                                    kind);
}

template <class T>
ICUDA_OVERLOAD cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t instance,
                                                        cudaGraphNode_t node, const T &symbol,
                                                        const void *from, size_t bytes,
                                                        size_t offset, cudaMemcpyKind kind) {
    return ::cudaGraphExecMemcpyNodeSetParamsToSymbol(instance, node, ICUDA_ADDRESS(symbol), from,
                                                      bytes, offset, kind);
}

template <class T>
ICUDA_OVERLOAD cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t instance,
                                                          cudaGraphNode_t node, void *to,
                                                          const T &symbol, size_t bytes,
                                                          size_t offset, cudaMemcpyKind kind) {
    return ::cudaGraphExecMemcpyNodeSetParamsFromSymbol(instance, node, to, ICUDA_ADDRESS(symbol),
                                                        bytes, offset, kind);
}

ICUDA_OVERLOAD cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                   cudaGraphNode_t *culprit, cudaGraphExecUpdateResult *outcome) {
    cudaGraphExecUpdateResultInfo both = {};
    cudaError_t status = ::cudaGraphExecUpdate(instance, graph, &both);
    if (culprit)
        *culprit = both.errorNode;
    if (outcome)
        *outcome = both.result;
    return status;
}

template <class T, class Flags>
ICUDA_OVERLOAD cudaUserObjectCreate(cudaUserObject_t *made, T *object, unsigned references,
                                    Flags flags) {
    cudaHostFn_t destroy = [](void *pointer) { delete static_cast<T *>(pointer); };
    return ::cudaUserObjectCreate(made, object, destroy, references, flags);
}

template <class T> ICUDA_OVERLOAD cudaGetSymbolAddress(void **address, const T &symbol) {
    return ::cudaGetSymbolAddress(address, ICUDA_ADDRESS(symbol));
}

template <class T> ICUDA_OVERLOAD cudaGetSymbolSize(size_t *bytes, const T &symbol) {
    return ::cudaGetSymbolSize(bytes, ICUDA_ADDRESS(symbol));
}

template <class T> ICUDA_OVERLOAD cudaFuncSetCacheConfig(T *kernel, cudaFuncCache preference) {
    return ::cudaFuncSetCacheConfig((const void *)kernel, preference);
}

template <class T> ICUDA_OVERLOAD cudaFuncGetAttributes(cudaFuncAttributes *attributes, T *kernel) {
    return ::cudaFuncGetAttributes(attributes, (const void *)kernel);
}

template <class T>
ICUDA_OVERLOAD cudaFuncSetAttribute(T *kernel, cudaFuncAttribute attribute, int value) {
    return ::cudaFuncSetAttribute((const void *)kernel, attribute, value);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
template <class T>
ICUDA_OVERLOAD cudaFuncSetSharedMemConfig(T *kernel, cudaSharedMemConfig configuration) {
    return ::cudaFuncSetSharedMemConfig((const void *)kernel, configuration);
}
#pragma GCC diagnostic pop

#if CUDART_VERSION >= 12030
template <class T> ICUDA_OVERLOAD cudaFuncGetName(const char **name, T *kernel) {
    return ::cudaFuncGetName(name, (const void *)kernel);
}
#endif

template <class T> ICUDA_OVERLOAD cudaGetKernel(cudaKernel_t *handle, T *kernel) {
    return ::cudaGetKernel(handle, (const void *)kernel);
}

#if CUDART_VERSION >= 12080
template <class T>
ICUDA_OVERLOAD cudaLibraryGetGlobal(T **address, size_t *bytes, cudaLibrary_t library,
                                    const char *name) {
    return ::cudaLibraryGetGlobal((void **)address, bytes, library, name);
}

template <class T>
ICUDA_OVERLOAD cudaLibraryGetManaged(T **address, size_t *bytes, cudaLibrary_t library,
                                     const char *name) {
    return ::cudaLibraryGetManaged((void **)address, bytes, library, name);
}

template <class T>
ICUDA_OVERLOAD cudaLibraryGetUnifiedFunction(T **function, cudaLibrary_t library,
                                             const char *name) {
    return ::cudaLibraryGetUnifiedFunction((void **)function, library, name);
}
#endif

#undef ICUDA_OVERLOAD
#undef ICUDA_ADDRESS
