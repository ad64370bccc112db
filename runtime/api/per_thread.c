// The runtime API's second names, which code calls if it was compiled for a default stream in each
// thread. A row is a call and its parameters' types, which the compiler holds to CUDA's header.
// Calls that are libcudart's alone have their second names there.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/launches.h"
#include "runtime/include/host/icuda/abi.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void replace_default(cudaStream_t *stream) {
    if (stream && !*stream)
        *stream = cudaStreamPerThread;
}

// EACH(F, types...) is F(type, name) for each, with a name of its own.
#define EACH_1(F, type) F(type, p1)
#define EACH_2(F, type, ...) F(type, p2), EACH_1(F, __VA_ARGS__)
#define EACH_3(F, type, ...) F(type, p3), EACH_2(F, __VA_ARGS__)
#define EACH_4(F, type, ...) F(type, p4), EACH_3(F, __VA_ARGS__)
#define EACH_5(F, type, ...) F(type, p5), EACH_4(F, __VA_ARGS__)
#define EACH_6(F, type, ...) F(type, p6), EACH_5(F, __VA_ARGS__)
#define EACH_7(F, type, ...) F(type, p7), EACH_6(F, __VA_ARGS__)
#define EACH_8(F, type, ...) F(type, p8), EACH_7(F, __VA_ARGS__)
#define EACH_9(F, type, ...) F(type, p9), EACH_8(F, __VA_ARGS__)
#define TENTH(a, b, c, d, e, f, g, h, i, tenth, ...) tenth
#define EACH(F, ...)                                                                               \
    TENTH(__VA_ARGS__, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, )   \
    (F, __VA_ARGS__)

#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name
#define REPLACE(type, name)                                                                        \
    replace_default(_Generic(&(name), cudaStream_t * : &(name), default : NULL))

#define DEFINE(function, suffix, ...)                                                              \
    cudaError_t function##suffix(EACH(PARAMETER, __VA_ARGS__)) {                                   \
        EACH(REPLACE, __VA_ARGS__);                                                                \
        call_announce_per_thread(SITE_OF_CALLER());                                                \
        return function(EACH(ARGUMENT, __VA_ARGS__));                                              \
    }                                                                                              \
    __typeof__(function) function##suffix
#define PTDS(function, ...) DEFINE(function, _ptds, __VA_ARGS__) // For a call that has no stream.
#define PTSZ(function, ...) DEFINE(function, _ptsz, __VA_ARGS__)

typedef cudaStream_t Stream;
typedef enum cudaMemcpyKind Kind;

// Copies and memsets
PTDS(cudaMemcpy, void *, const void *, size_t, Kind);
PTSZ(cudaMemcpyAsync, void *, const void *, size_t, Kind, Stream);
PTDS(cudaMemcpy2D, void *, size_t, const void *, size_t, size_t, size_t, Kind);
PTSZ(cudaMemcpy2DAsync, void *, size_t, const void *, size_t, size_t, size_t, Kind, Stream);
PTDS(cudaMemcpy3D, const struct cudaMemcpy3DParms *);
PTSZ(cudaMemcpy3DAsync, const struct cudaMemcpy3DParms *, Stream);
PTDS(cudaMemcpy3DPeer, const struct cudaMemcpy3DPeerParms *);
PTSZ(cudaMemcpy3DPeerAsync, const struct cudaMemcpy3DPeerParms *, Stream);
PTDS(cudaMemcpy2DToArray, cudaArray_t, size_t, size_t, const void *, size_t, size_t, size_t, Kind);
PTSZ(cudaMemcpy2DToArrayAsync, cudaArray_t, size_t, size_t, const void *, size_t, size_t, size_t,
     Kind, Stream);
PTDS(cudaMemcpy2DFromArray, void *, size_t, cudaArray_const_t, size_t, size_t, size_t, size_t,
     Kind);
PTSZ(cudaMemcpy2DFromArrayAsync, void *, size_t, cudaArray_const_t, size_t, size_t, size_t, size_t,
     Kind, Stream);
PTDS(cudaMemcpy2DArrayToArray, cudaArray_t, size_t, size_t, cudaArray_const_t, size_t, size_t,
     size_t, size_t, Kind);
PTDS(cudaMemcpyToArray, cudaArray_t, size_t, size_t, const void *, size_t, Kind);
PTSZ(cudaMemcpyToArrayAsync, cudaArray_t, size_t, size_t, const void *, size_t, Kind, Stream);
PTDS(cudaMemcpyFromArray, void *, cudaArray_const_t, size_t, size_t, size_t, Kind);
PTSZ(cudaMemcpyFromArrayAsync, void *, cudaArray_const_t, size_t, size_t, size_t, Kind, Stream);
PTDS(cudaMemcpyArrayToArray, cudaArray_t, size_t, size_t, cudaArray_const_t, size_t, size_t, size_t,
     Kind);
PTDS(cudaMemcpyToSymbol, const void *, const void *, size_t, size_t, Kind);
PTSZ(cudaMemcpyToSymbolAsync, const void *, const void *, size_t, size_t, Kind, Stream);
PTDS(cudaMemcpyFromSymbol, void *, const void *, size_t, size_t, Kind);
PTSZ(cudaMemcpyFromSymbolAsync, void *, const void *, size_t, size_t, Kind, Stream);
PTDS(cudaMemset, void *, int, size_t);
PTSZ(cudaMemsetAsync, void *, int, size_t, Stream);
PTDS(cudaMemset2D, void *, size_t, int, size_t, size_t);
PTSZ(cudaMemset2DAsync, void *, size_t, int, size_t, size_t, Stream);
PTDS(cudaMemset3D, struct cudaPitchedPtr, int, struct cudaExtent);
PTSZ(cudaMemset3DAsync, struct cudaPitchedPtr, int, struct cudaExtent, Stream);
#if CUDART_VERSION >= 13000
PTSZ(cudaMemcpyBatchAsync, void *const *, const void *const *, const size_t *, size_t,
     struct cudaMemcpyAttributes *, size_t *, size_t, Stream);
PTSZ(cudaMemcpy3DBatchAsync, size_t, struct cudaMemcpy3DBatchOp *, unsigned long long, Stream);
#elif CUDART_VERSION >= 12080
PTSZ(cudaMemcpyBatchAsync, void **, void **, size_t *, size_t, struct cudaMemcpyAttributes *,
     size_t *, size_t, size_t *, Stream);
PTSZ(cudaMemcpy3DBatchAsync, size_t, struct cudaMemcpy3DBatchOp *, size_t *, unsigned long long,
     Stream);
#endif

// Memory
PTSZ(cudaMallocAsync, void **, size_t, Stream);
PTSZ(cudaMallocFromPoolAsync, void **, size_t, cudaMemPool_t, Stream);
PTSZ(cudaFreeAsync, void *, Stream);
PTSZ(cudaStreamAttachMemAsync, Stream, void *, size_t, unsigned);
PTSZ(NEW_FORM(cudaMemPrefetchAsync), const void *, size_t, struct cudaMemLocation, unsigned,
     Stream);
#if CUDART_VERSION < 13000
PTSZ(cudaMemPrefetchAsync, const void *, size_t, int, Stream);
#endif

// Streams and events
PTSZ(cudaStreamQuery, Stream);
PTSZ(cudaStreamSynchronize, Stream);
PTSZ(cudaStreamWaitEvent, Stream, cudaEvent_t, unsigned);
PTSZ(cudaStreamAddCallback, Stream, cudaStreamCallback_t, void *, unsigned);
PTSZ(cudaLaunchHostFunc, Stream, cudaHostFn_t, void *);
PTSZ(cudaEventRecord, cudaEvent_t, Stream);
PTSZ(cudaEventRecordWithFlags, cudaEvent_t, Stream, unsigned);
PTSZ(cudaStreamGetFlags, Stream, unsigned *);
PTSZ(cudaStreamGetPriority, Stream, int *);
PTSZ(cudaStreamGetId, Stream, unsigned long long *);
PTSZ(cudaStreamGetAttribute, Stream, cudaStreamAttrID, cudaStreamAttrValue *);
PTSZ(cudaStreamSetAttribute, Stream, cudaStreamAttrID, const cudaStreamAttrValue *);
PTSZ(cudaStreamCopyAttributes, Stream, Stream);
#if CUDART_VERSION >= 12080
PTSZ(cudaStreamGetDevice, Stream, int *);
#endif

// Graphs
PTSZ(cudaStreamBeginCapture, Stream, enum cudaStreamCaptureMode);
PTSZ(cudaStreamEndCapture, Stream, cudaGraph_t *);
PTSZ(cudaStreamIsCapturing, Stream, enum cudaStreamCaptureStatus *);
PTSZ(cudaGraphInstantiateWithParams, cudaGraphExec_t *, cudaGraph_t, cudaGraphInstantiateParams *);
PTSZ(cudaGraphLaunch, cudaGraphExec_t, Stream);
#if CUDART_VERSION >= 12030
PTSZ(cudaStreamBeginCaptureToGraph, Stream, cudaGraph_t, const cudaGraphNode_t *,
     const cudaGraphEdgeData *, size_t, enum cudaStreamCaptureMode);
#endif

// Launches
PTSZ(cudaLaunchKernel, const void *, dim3, dim3, void **, size_t, Stream);
PTSZ(cudaLaunchCooperativeKernel, const void *, dim3, dim3, void **, size_t, Stream);
PTSZ(cudaLaunchKernelExC, const cudaLaunchConfig_t *, const void *, void **);
PTSZ(__cudaLaunchKernel, const void *, dim3, dim3, void **, size_t, Stream);

void icuda_launch_per_thread(const void *marker, const void *caller, void **arguments,
                             const size_t *sizes, size_t count) {
    call_announce_per_thread(SITE_OF_CALLER());
    icuda_launch(marker, caller, arguments, sizes, count);
}

// The driver's functions
PTSZ(cudaGetDriverEntryPoint, const char *, void **, unsigned long long,
     enum cudaDriverEntryPointQueryResult *);
#if CUDART_VERSION >= 12050
PTSZ(cudaGetDriverEntryPointByVersion, const char *, void **, unsigned, unsigned long long,
     enum cudaDriverEntryPointQueryResult *);
#endif
