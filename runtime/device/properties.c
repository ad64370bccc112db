// cudaDeviceProp, put together from a device's attributes so that no device has to know its layout.
#include "runtime/device/device.h"

#include <cuda_runtime_api.h>
#include <string.h>

#define FIELD(name) offsetof(struct cudaDeviceProp, name), sizeof((struct cudaDeviceProp *)0)->name

static const struct {
    size_t offset, size;
    enum cudaDeviceAttr attribute;
} fields[] = {
    {FIELD(major), cudaDevAttrComputeCapabilityMajor},
    {FIELD(minor), cudaDevAttrComputeCapabilityMinor},
    {FIELD(sharedMemPerBlock), cudaDevAttrMaxSharedMemoryPerBlock},
    {FIELD(sharedMemPerBlockOptin), cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {FIELD(sharedMemPerMultiprocessor), cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {FIELD(reservedSharedMemPerBlock), cudaDevAttrReservedSharedMemoryPerBlock},
    {FIELD(regsPerBlock), cudaDevAttrMaxRegistersPerBlock},
    {FIELD(regsPerMultiprocessor), cudaDevAttrMaxRegistersPerMultiprocessor},
    {FIELD(maxBlocksPerMultiProcessor), cudaDevAttrMaxBlocksPerMultiprocessor},
    {FIELD(warpSize), cudaDevAttrWarpSize},
    {FIELD(multiProcessorCount), cudaDevAttrMultiProcessorCount},
    {FIELD(maxThreadsPerBlock), cudaDevAttrMaxThreadsPerBlock},
    {FIELD(maxThreadsPerMultiProcessor), cudaDevAttrMaxThreadsPerMultiProcessor},
    {FIELD(maxThreadsDim[0]), cudaDevAttrMaxBlockDimX},
    {FIELD(maxThreadsDim[1]), cudaDevAttrMaxBlockDimY},
    {FIELD(maxThreadsDim[2]), cudaDevAttrMaxBlockDimZ},
    {FIELD(maxGridSize[0]), cudaDevAttrMaxGridDimX},
    {FIELD(maxGridSize[1]), cudaDevAttrMaxGridDimY},
    {FIELD(maxGridSize[2]), cudaDevAttrMaxGridDimZ},
    {FIELD(memPitch), cudaDevAttrMaxPitch},
    {FIELD(totalConstMem), cudaDevAttrTotalConstantMemory},
    {FIELD(memoryBusWidth), cudaDevAttrGlobalMemoryBusWidth},
    {FIELD(persistingL2CacheMaxSize), cudaDevAttrMaxPersistingL2CacheSize},
    {FIELD(accessPolicyMaxWindowSize), cudaDevAttrMaxAccessPolicyWindowSize},
    {FIELD(ECCEnabled), cudaDevAttrEccEnabled},
    {FIELD(pciBusID), cudaDevAttrPciBusId},
    {FIELD(pciDeviceID), cudaDevAttrPciDeviceId},
    {FIELD(pciDomainID), cudaDevAttrPciDomainId},
    {FIELD(l2CacheSize), cudaDevAttrL2CacheSize},
    {FIELD(integrated), cudaDevAttrIntegrated},
    {FIELD(canMapHostMemory), cudaDevAttrCanMapHostMemory},
    {FIELD(concurrentKernels), cudaDevAttrConcurrentKernels},
    {FIELD(tccDriver), cudaDevAttrTccDriver},
    {FIELD(asyncEngineCount), cudaDevAttrAsyncEngineCount},
    {FIELD(unifiedAddressing), cudaDevAttrUnifiedAddressing},
    {FIELD(streamPrioritiesSupported), cudaDevAttrStreamPrioritiesSupported},
    {FIELD(globalL1CacheSupported), cudaDevAttrGlobalL1CacheSupported},
    {FIELD(localL1CacheSupported), cudaDevAttrLocalL1CacheSupported},
    {FIELD(managedMemory), cudaDevAttrManagedMemory},
    {FIELD(isMultiGpuBoard), cudaDevAttrIsMultiGpuBoard},
    {FIELD(multiGpuBoardGroupID), cudaDevAttrMultiGpuBoardGroupID},
    {FIELD(hostNativeAtomicSupported), cudaDevAttrHostNativeAtomicSupported},
    {FIELD(pageableMemoryAccess), cudaDevAttrPageableMemoryAccess},
    {FIELD(concurrentManagedAccess), cudaDevAttrConcurrentManagedAccess},
    {FIELD(computePreemptionSupported), cudaDevAttrComputePreemptionSupported},
    {FIELD(canUseHostPointerForRegisteredMem), cudaDevAttrCanUseHostPointerForRegisteredMem},
    {FIELD(cooperativeLaunch), cudaDevAttrCooperativeLaunch},
    {FIELD(clusterLaunch), cudaDevAttrClusterLaunch},
    {FIELD(pageableMemoryAccessUsesHostPageTables),
     cudaDevAttrPageableMemoryAccessUsesHostPageTables},
    {FIELD(directManagedMemAccessFromHost), cudaDevAttrDirectManagedMemAccessFromHost},
    {FIELD(hostRegisterSupported), cudaDevAttrHostRegisterSupported},
    {FIELD(hostRegisterReadOnlySupported), cudaDevAttrHostRegisterReadOnlySupported},
    {FIELD(sparseCudaArraySupported), cudaDevAttrSparseCudaArraySupported},
    {FIELD(deferredMappingCudaArraySupported), cudaDevAttrDeferredMappingCudaArraySupported},
    {FIELD(timelineSemaphoreInteropSupported), cudaDevAttrTimelineSemaphoreInteropSupported},
    {FIELD(memoryPoolsSupported), cudaDevAttrMemoryPoolsSupported},
    {FIELD(memoryPoolSupportedHandleTypes), cudaDevAttrMemoryPoolSupportedHandleTypes},
    {FIELD(textureAlignment), cudaDevAttrTextureAlignment},
    {FIELD(texturePitchAlignment), cudaDevAttrTexturePitchAlignment},
    {FIELD(surfaceAlignment), cudaDevAttrSurfaceAlignment},
    {FIELD(gpuDirectRDMASupported), cudaDevAttrGPUDirectRDMASupported},
    {FIELD(gpuDirectRDMAFlushWritesOptions), cudaDevAttrGPUDirectRDMAFlushWritesOptions},
    {FIELD(gpuDirectRDMAWritesOrdering), cudaDevAttrGPUDirectRDMAWritesOrdering},
    {FIELD(ipcEventSupported), cudaDevAttrIpcEventSupport},
    {FIELD(maxTexture1DMipmap), cudaDevAttrMaxTexture1DMipmappedWidth},
    {FIELD(maxTexture1D), cudaDevAttrMaxTexture1DWidth},
    {FIELD(maxTexture2D[0]), cudaDevAttrMaxTexture2DWidth},
    {FIELD(maxTexture2D[1]), cudaDevAttrMaxTexture2DHeight},
    {FIELD(maxTexture3D[0]), cudaDevAttrMaxTexture3DWidth},
    {FIELD(maxTexture3D[1]), cudaDevAttrMaxTexture3DHeight},
    {FIELD(maxTexture3D[2]), cudaDevAttrMaxTexture3DDepth},
    {FIELD(maxTexture1DLayered[0]), cudaDevAttrMaxTexture1DLayeredWidth},
    {FIELD(maxTexture1DLayered[1]), cudaDevAttrMaxTexture1DLayeredLayers},
    {FIELD(maxTexture2DLayered[0]), cudaDevAttrMaxTexture2DLayeredWidth},
    {FIELD(maxTexture2DLayered[1]), cudaDevAttrMaxTexture2DLayeredHeight},
    {FIELD(maxTexture2DLayered[2]), cudaDevAttrMaxTexture2DLayeredLayers},
    {FIELD(maxTextureCubemap), cudaDevAttrMaxTextureCubemapWidth},
    {FIELD(maxTextureCubemapLayered[0]), cudaDevAttrMaxTextureCubemapLayeredWidth},
    {FIELD(maxTextureCubemapLayered[1]), cudaDevAttrMaxTextureCubemapLayeredLayers},
    {FIELD(maxTexture2DMipmap[0]), cudaDevAttrMaxTexture2DMipmappedWidth},
    {FIELD(maxTexture2DMipmap[1]), cudaDevAttrMaxTexture2DMipmappedHeight},
    {FIELD(maxTexture2DLinear[0]), cudaDevAttrMaxTexture2DLinearWidth},
    {FIELD(maxTexture2DLinear[1]), cudaDevAttrMaxTexture2DLinearHeight},
    {FIELD(maxTexture2DLinear[2]), cudaDevAttrMaxTexture2DLinearPitch},
    {FIELD(maxTexture2DGather[0]), cudaDevAttrMaxTexture2DGatherWidth},
    {FIELD(maxTexture2DGather[1]), cudaDevAttrMaxTexture2DGatherHeight},
    {FIELD(maxTexture3DAlt[0]), cudaDevAttrMaxTexture3DWidthAlt},
    {FIELD(maxTexture3DAlt[1]), cudaDevAttrMaxTexture3DHeightAlt},
    {FIELD(maxTexture3DAlt[2]), cudaDevAttrMaxTexture3DDepthAlt},
    {FIELD(maxSurface1D), cudaDevAttrMaxSurface1DWidth},
    {FIELD(maxSurface2D[0]), cudaDevAttrMaxSurface2DWidth},
    {FIELD(maxSurface2D[1]), cudaDevAttrMaxSurface2DHeight},
    {FIELD(maxSurface3D[0]), cudaDevAttrMaxSurface3DWidth},
    {FIELD(maxSurface3D[1]), cudaDevAttrMaxSurface3DHeight},
    {FIELD(maxSurface3D[2]), cudaDevAttrMaxSurface3DDepth},
    {FIELD(maxSurface1DLayered[0]), cudaDevAttrMaxSurface1DLayeredWidth},
    {FIELD(maxSurface1DLayered[1]), cudaDevAttrMaxSurface1DLayeredLayers},
    {FIELD(maxSurface2DLayered[0]), cudaDevAttrMaxSurface2DLayeredWidth},
    {FIELD(maxSurface2DLayered[1]), cudaDevAttrMaxSurface2DLayeredHeight},
    {FIELD(maxSurface2DLayered[2]), cudaDevAttrMaxSurface2DLayeredLayers},
    {FIELD(maxSurfaceCubemap), cudaDevAttrMaxSurfaceCubemapWidth},
    {FIELD(maxSurfaceCubemapLayered[0]), cudaDevAttrMaxSurfaceCubemapLayeredWidth},
    {FIELD(maxSurfaceCubemapLayered[1]), cudaDevAttrMaxSurfaceCubemapLayeredLayers},
#if CUDART_VERSION >= 13000
    {FIELD(deviceNumaConfig), cudaDevAttrNumaConfig},
    {FIELD(deviceNumaId), cudaDevAttrNumaId},
    {FIELD(mpsEnabled), cudaDevAttrMpsEnabled},
    {FIELD(hostNumaId), cudaDevAttrHostNumaId},
    {FIELD(gpuPciDeviceID), cudaDevAttrGpuPciDeviceId},
    {FIELD(gpuPciSubsystemID), cudaDevAttrGpuPciSubsystemId},
    {FIELD(hostNumaMultinodeIpcSupported), cudaDevAttrHostNumaMultinodeIpcSupported},
#else
    {FIELD(clockRate), cudaDevAttrClockRate},
    {FIELD(memoryClockRate), cudaDevAttrMemoryClockRate},
    {FIELD(computeMode), cudaDevAttrComputeMode},
    {FIELD(singleToDoublePrecisionPerfRatio), cudaDevAttrSingleToDoublePrecisionPerfRatio},
    {FIELD(maxTexture1DLinear), cudaDevAttrMaxTexture1DLinearWidth},
    {FIELD(deviceOverlap), cudaDevAttrGpuOverlap},
    {FIELD(kernelExecTimeoutEnabled), cudaDevAttrKernelExecTimeout},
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
