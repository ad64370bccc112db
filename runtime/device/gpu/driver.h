// driver.h: NVIDIA's driver, loaded at run time so that one binary starts on any machine.
#pragma once
#include <cuda.h>
#include <driver_types.h>

#include "runtime/shared/error.h"

#if CUDA_VERSION < 12040 // The driver must have these, though the toolkit need not.
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
CUresult cuFuncLoad(CUfunction function);
#endif

// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuInit) \
    X(cuDriverGetVersion) \
    X(cuGetErrorString) \
    X(cuGetErrorName) \
    X(cuDeviceGetCount) \
    X(cuDeviceGet) \
    X(cuDeviceGetName) \
    X(cuDeviceGetUuid) \
    X(cuDeviceTotalMem) \
    X(cuDeviceGetAttribute) \
    X(cuDevicePrimaryCtxRetain) \
    X(cuCtxSetCurrent) \
    X(cuCtxGetLimit) \
    X(cuCtxSetLimit) \
    X(cuCtxSynchronize) \
    X(cuMemGetInfo) \
    X(cuMemAddressReserve) \
    X(cuMemAddressFree) \
    X(cuMemCreate) \
    X(cuMemRelease) \
    X(cuMemExportToShareableHandle) \
    X(cuMemImportFromShareableHandle) \
    X(cuMemMap) \
    X(cuMemUnmap) \
    X(cuMemSetAccess) \
    X(cuMemHostAlloc) \
    X(cuMemFreeHost) \
    X(cuMemAlloc) \
    X(cuMemAllocManaged) \
    X(cuMemFree) \
    X(cuMemcpyAsync) \
    X(cuMemcpyPeerAsync) \
    X(cuMemcpy3DAsync) \
    X(cuMemsetD8Async) \
    X(cuMemsetD2D8Async) \
    X(cuStreamCreateWithPriority) \
    X(cuStreamDestroy) \
    X(cuStreamQuery) \
    X(cuStreamSynchronize) \
    X(cuStreamWaitEvent) \
    X(cuStreamWriteValue32) \
    X(cuStreamIsCapturing) \
    X(cuStreamAddCallback) \
    X(cuLaunchHostFunc) \
    X(cuEventCreate) \
    X(cuEventDestroy) \
    X(cuEventRecord) \
    X(cuEventQuery) \
    X(cuEventSynchronize) \
    X(cuEventElapsedTime) \
    X(cuModuleLoad) \
    X(cuModuleGetGlobal) \
    X(cuModuleGetFunction) \
    X(cuFuncGetAttribute) \
    X(cuFuncSetAttribute) \
    X(cuFuncGetParamInfo) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(cuOccupancyMaxPotentialClusterSize) \
    X(cuOccupancyMaxActiveClusters) \
    X(cuGraphAddKernelNode) \
    X(cuGraphKernelNodeGetParams) \
    X(cuGraphKernelNodeSetParams) \
    X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphLaunch) \
    X(cuFuncLoad) \
    X(cuLaunchKernel) \
    X(cuLaunchKernelEx)
// clang-format on

// cuda.h renames many functions to their newest version (cuMemFree is cuMemFree_v2). The members,
// their users and the symbols that are looked up all go through those same macros.
#define DRIVER_MEMBER(name) __typeof__(name) *(name);
typedef struct {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
} Driver;

extern Driver gpu_driver;

// Fills in `gpu_driver` and initialises it. Fails as gpu_open does.
cudaError_t driver_load(int *device_count, Error *err);
// The driver and the runtime give the same numbers to their errors.
const char *driver_error_text(cudaError_t status);
