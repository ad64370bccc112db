// cudaDeviceProp, put together from a device's attributes so that no device has to know its layout.
#include "runtime/device/device.h"

#include <cuda_runtime_api.h>
#include <string.h>

#define MEMBER_AT(name)                                                                            \
    offsetof(struct cudaDeviceProp, name), sizeof((struct cudaDeviceProp *)0)->name

static const struct {
    size_t offset, size;
    enum cudaDeviceAttr attribute;
} fields[] = {
    {MEMBER_AT(major), cudaDevAttrComputeCapabilityMajor},
    {MEMBER_AT(minor), cudaDevAttrComputeCapabilityMinor},
    {MEMBER_AT(sharedMemPerBlock), cudaDevAttrMaxSharedMemoryPerBlock},
    {MEMBER_AT(sharedMemPerBlockOptin), cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {MEMBER_AT(sharedMemPerMultiprocessor), cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {MEMBER_AT(reservedSharedMemPerBlock), cudaDevAttrReservedSharedMemoryPerBlock},
    {MEMBER_AT(regsPerBlock), cudaDevAttrMaxRegistersPerBlock},
    {MEMBER_AT(regsPerMultiprocessor), cudaDevAttrMaxRegistersPerMultiprocessor},
    {MEMBER_AT(maxBlocksPerMultiProcessor), cudaDevAttrMaxBlocksPerMultiprocessor},
    {MEMBER_AT(warpSize), cudaDevAttrWarpSize},
    {MEMBER_AT(multiProcessorCount), cudaDevAttrMultiProcessorCount},
    {MEMBER_AT(maxThreadsPerBlock), cudaDevAttrMaxThreadsPerBlock},
    {MEMBER_AT(maxThreadsPerMultiProcessor), cudaDevAttrMaxThreadsPerMultiProcessor},
    {MEMBER_AT(maxThreadsDim[0]), cudaDevAttrMaxBlockDimX},
    {MEMBER_AT(maxThreadsDim[1]), cudaDevAttrMaxBlockDimY},
    {MEMBER_AT(maxThreadsDim[2]), cudaDevAttrMaxBlockDimZ},
    {MEMBER_AT(maxGridSize[0]), cudaDevAttrMaxGridDimX},
    {MEMBER_AT(maxGridSize[1]), cudaDevAttrMaxGridDimY},
    {MEMBER_AT(maxGridSize[2]), cudaDevAttrMaxGridDimZ},
    {MEMBER_AT(memPitch), cudaDevAttrMaxPitch},
    {MEMBER_AT(totalConstMem), cudaDevAttrTotalConstantMemory},
    {MEMBER_AT(memoryBusWidth), cudaDevAttrGlobalMemoryBusWidth},
    {MEMBER_AT(persistingL2CacheMaxSize), cudaDevAttrMaxPersistingL2CacheSize},
    {MEMBER_AT(accessPolicyMaxWindowSize), cudaDevAttrMaxAccessPolicyWindowSize},
    {MEMBER_AT(ECCEnabled), cudaDevAttrEccEnabled},
    {MEMBER_AT(pciBusID), cudaDevAttrPciBusId},
    {MEMBER_AT(pciDeviceID), cudaDevAttrPciDeviceId},
    {MEMBER_AT(pciDomainID), cudaDevAttrPciDomainId},
    {MEMBER_AT(l2CacheSize), cudaDevAttrL2CacheSize},
    {MEMBER_AT(integrated), cudaDevAttrIntegrated},
    {MEMBER_AT(canMapHostMemory), cudaDevAttrCanMapHostMemory},
    {MEMBER_AT(concurrentKernels), cudaDevAttrConcurrentKernels},
    {MEMBER_AT(tccDriver), cudaDevAttrTccDriver},
    {MEMBER_AT(asyncEngineCount), cudaDevAttrAsyncEngineCount},
    {MEMBER_AT(unifiedAddressing), cudaDevAttrUnifiedAddressing},
    {MEMBER_AT(streamPrioritiesSupported), cudaDevAttrStreamPrioritiesSupported},
    {MEMBER_AT(globalL1CacheSupported), cudaDevAttrGlobalL1CacheSupported},
    {MEMBER_AT(localL1CacheSupported), cudaDevAttrLocalL1CacheSupported},
    {MEMBER_AT(managedMemory), cudaDevAttrManagedMemory},
    {MEMBER_AT(isMultiGpuBoard), cudaDevAttrIsMultiGpuBoard},
    {MEMBER_AT(multiGpuBoardGroupID), cudaDevAttrMultiGpuBoardGroupID},
    {MEMBER_AT(hostNativeAtomicSupported), cudaDevAttrHostNativeAtomicSupported},
    {MEMBER_AT(pageableMemoryAccess), cudaDevAttrPageableMemoryAccess},
    {MEMBER_AT(concurrentManagedAccess), cudaDevAttrConcurrentManagedAccess},
    {MEMBER_AT(computePreemptionSupported), cudaDevAttrComputePreemptionSupported},
    {MEMBER_AT(canUseHostPointerForRegisteredMem), cudaDevAttrCanUseHostPointerForRegisteredMem},
    {MEMBER_AT(cooperativeLaunch), cudaDevAttrCooperativeLaunch},
    {MEMBER_AT(clusterLaunch), cudaDevAttrClusterLaunch},
    {MEMBER_AT(pageableMemoryAccessUsesHostPageTables),
     cudaDevAttrPageableMemoryAccessUsesHostPageTables},
    {MEMBER_AT(directManagedMemAccessFromHost), cudaDevAttrDirectManagedMemAccessFromHost},
    {MEMBER_AT(hostRegisterSupported), cudaDevAttrHostRegisterSupported},
    {MEMBER_AT(hostRegisterReadOnlySupported), cudaDevAttrHostRegisterReadOnlySupported},
    {MEMBER_AT(sparseCudaArraySupported), cudaDevAttrSparseCudaArraySupported},
    {MEMBER_AT(deferredMappingCudaArraySupported), cudaDevAttrDeferredMappingCudaArraySupported},
    {MEMBER_AT(timelineSemaphoreInteropSupported), cudaDevAttrTimelineSemaphoreInteropSupported},
    {MEMBER_AT(memoryPoolsSupported), cudaDevAttrMemoryPoolsSupported},
    {MEMBER_AT(memoryPoolSupportedHandleTypes), cudaDevAttrMemoryPoolSupportedHandleTypes},
    {MEMBER_AT(textureAlignment), cudaDevAttrTextureAlignment},
    {MEMBER_AT(texturePitchAlignment), cudaDevAttrTexturePitchAlignment},
    {MEMBER_AT(surfaceAlignment), cudaDevAttrSurfaceAlignment},
    {MEMBER_AT(gpuDirectRDMASupported), cudaDevAttrGPUDirectRDMASupported},
    {MEMBER_AT(gpuDirectRDMAFlushWritesOptions), cudaDevAttrGPUDirectRDMAFlushWritesOptions},
    {MEMBER_AT(gpuDirectRDMAWritesOrdering), cudaDevAttrGPUDirectRDMAWritesOrdering},
    {MEMBER_AT(ipcEventSupported), cudaDevAttrIpcEventSupport},
    {MEMBER_AT(maxTexture1DMipmap), cudaDevAttrMaxTexture1DMipmappedWidth},
    {MEMBER_AT(maxTexture1D), cudaDevAttrMaxTexture1DWidth},
    {MEMBER_AT(maxTexture2D[0]), cudaDevAttrMaxTexture2DWidth},
    {MEMBER_AT(maxTexture2D[1]), cudaDevAttrMaxTexture2DHeight},
    {MEMBER_AT(maxTexture3D[0]), cudaDevAttrMaxTexture3DWidth},
    {MEMBER_AT(maxTexture3D[1]), cudaDevAttrMaxTexture3DHeight},
    {MEMBER_AT(maxTexture3D[2]), cudaDevAttrMaxTexture3DDepth},
    {MEMBER_AT(maxTexture1DLayered[0]), cudaDevAttrMaxTexture1DLayeredWidth},
    {MEMBER_AT(maxTexture1DLayered[1]), cudaDevAttrMaxTexture1DLayeredLayers},
    {MEMBER_AT(maxTexture2DLayered[0]), cudaDevAttrMaxTexture2DLayeredWidth},
    {MEMBER_AT(maxTexture2DLayered[1]), cudaDevAttrMaxTexture2DLayeredHeight},
    {MEMBER_AT(maxTexture2DLayered[2]), cudaDevAttrMaxTexture2DLayeredLayers},
    {MEMBER_AT(maxTextureCubemap), cudaDevAttrMaxTextureCubemapWidth},
    {MEMBER_AT(maxTextureCubemapLayered[0]), cudaDevAttrMaxTextureCubemapLayeredWidth},
    {MEMBER_AT(maxTextureCubemapLayered[1]), cudaDevAttrMaxTextureCubemapLayeredLayers},
    {MEMBER_AT(maxTexture2DMipmap[0]), cudaDevAttrMaxTexture2DMipmappedWidth},
    {MEMBER_AT(maxTexture2DMipmap[1]), cudaDevAttrMaxTexture2DMipmappedHeight},
    {MEMBER_AT(maxTexture2DLinear[0]), cudaDevAttrMaxTexture2DLinearWidth},
    {MEMBER_AT(maxTexture2DLinear[1]), cudaDevAttrMaxTexture2DLinearHeight},
    {MEMBER_AT(maxTexture2DLinear[2]), cudaDevAttrMaxTexture2DLinearPitch},
    {MEMBER_AT(maxTexture2DGather[0]), cudaDevAttrMaxTexture2DGatherWidth},
    {MEMBER_AT(maxTexture2DGather[1]), cudaDevAttrMaxTexture2DGatherHeight},
    {MEMBER_AT(maxTexture3DAlt[0]), cudaDevAttrMaxTexture3DWidthAlt},
    {MEMBER_AT(maxTexture3DAlt[1]), cudaDevAttrMaxTexture3DHeightAlt},
    {MEMBER_AT(maxTexture3DAlt[2]), cudaDevAttrMaxTexture3DDepthAlt},
    {MEMBER_AT(maxSurface1D), cudaDevAttrMaxSurface1DWidth},
    {MEMBER_AT(maxSurface2D[0]), cudaDevAttrMaxSurface2DWidth},
    {MEMBER_AT(maxSurface2D[1]), cudaDevAttrMaxSurface2DHeight},
    {MEMBER_AT(maxSurface3D[0]), cudaDevAttrMaxSurface3DWidth},
    {MEMBER_AT(maxSurface3D[1]), cudaDevAttrMaxSurface3DHeight},
    {MEMBER_AT(maxSurface3D[2]), cudaDevAttrMaxSurface3DDepth},
    {MEMBER_AT(maxSurface1DLayered[0]), cudaDevAttrMaxSurface1DLayeredWidth},
    {MEMBER_AT(maxSurface1DLayered[1]), cudaDevAttrMaxSurface1DLayeredLayers},
    {MEMBER_AT(maxSurface2DLayered[0]), cudaDevAttrMaxSurface2DLayeredWidth},
    {MEMBER_AT(maxSurface2DLayered[1]), cudaDevAttrMaxSurface2DLayeredHeight},
    {MEMBER_AT(maxSurface2DLayered[2]), cudaDevAttrMaxSurface2DLayeredLayers},
    {MEMBER_AT(maxSurfaceCubemap), cudaDevAttrMaxSurfaceCubemapWidth},
    {MEMBER_AT(maxSurfaceCubemapLayered[0]), cudaDevAttrMaxSurfaceCubemapLayeredWidth},
    {MEMBER_AT(maxSurfaceCubemapLayered[1]), cudaDevAttrMaxSurfaceCubemapLayeredLayers},
#if CUDART_VERSION >= 13000
    {MEMBER_AT(deviceNumaConfig), cudaDevAttrNumaConfig},
    {MEMBER_AT(deviceNumaId), cudaDevAttrNumaId},
    {MEMBER_AT(mpsEnabled), cudaDevAttrMpsEnabled},
    {MEMBER_AT(hostNumaId), cudaDevAttrHostNumaId},
    {MEMBER_AT(gpuPciDeviceID), cudaDevAttrGpuPciDeviceId},
    {MEMBER_AT(gpuPciSubsystemID), cudaDevAttrGpuPciSubsystemId},
    {MEMBER_AT(hostNumaMultinodeIpcSupported), cudaDevAttrHostNumaMultinodeIpcSupported},
#else
    {MEMBER_AT(clockRate), cudaDevAttrClockRate},
    {MEMBER_AT(memoryClockRate), cudaDevAttrMemoryClockRate},
    {MEMBER_AT(computeMode), cudaDevAttrComputeMode},
    {MEMBER_AT(singleToDoublePrecisionPerfRatio), cudaDevAttrSingleToDoublePrecisionPerfRatio},
    {MEMBER_AT(maxTexture1DLinear), cudaDevAttrMaxTexture1DLinearWidth},
    {MEMBER_AT(deviceOverlap), cudaDevAttrGpuOverlap},
    {MEMBER_AT(kernelExecTimeoutEnabled), cudaDevAttrKernelExecTimeout},
#endif
};

static void store(void *field, size_t size, int value) {
    size_t wide = (size_t)value;
    memcpy(field, size == sizeof wide ? (void *)&wide : (void *)&value, size);
}

cudaError_t device_properties(const Device *device, int ordinal,
                              struct cudaDeviceProp *properties) {
    DeviceIdentity identity;
    cudaError_t status = device->identify(ordinal, &identity);
    if (status)
        return status;
    *properties =
        (struct cudaDeviceProp){.uuid = identity.uuid, .totalGlobalMem = identity.memory_bytes};
    g_strlcpy(properties->name, identity.name, sizeof properties->name);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        int value = 0;
        // What a device or an older driver has not heard of, it does not have.
        if (device->attribute(ordinal, fields[i].attribute, &value) == cudaSuccess)
            store((char *)properties + fields[i].offset, fields[i].size, value);
    }
    // The runtime has no attribute for this one; it came with the same chips as clusters.
    properties->unifiedFunctionPointers = properties->clusterLaunch;
    return cudaSuccess;
}
