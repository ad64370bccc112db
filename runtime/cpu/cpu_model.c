#include "runtime/cpu/cpu_model.h"

#include <glib.h>
#include <stdlib.h>

#include "runtime/shared/architecture.h"

// Of one multiprocessor.
enum {
    WARP_THREADS = ARCHITECTURE_WARP_THREADS,
    RESIDENT_WARPS = 64,
    RESIDENT_BLOCKS = 32,
    REGISTERS = ARCHITECTURE_REGISTERS,
    SHARED_BYTES = 164 << 10,
    SHARED_RESERVED_BYTES = 1 << 10, // For each block.
};

// Every block of a cooperative grid is held in memory at once, which argues for few; a grid that is
// sized by this count must keep all the cores busy.
enum { FEWEST_MULTIPROCESSORS = 16, MOST_MULTIPROCESSORS = 108 };

// What is not here, the device does not have.
static const int attributes[cudaDevAttrMax] = {
    [cudaDevAttrComputeCapabilityMajor] = MODEL_ARCH / 10,
    [cudaDevAttrComputeCapabilityMinor] = MODEL_ARCH % 10,
    [cudaDevAttrWarpSize] = WARP_THREADS,
    [cudaDevAttrMaxThreadsPerBlock] = MODEL_BLOCK_THREADS,
    [cudaDevAttrMaxBlockDimX] = MODEL_BLOCK_THREADS,
    [cudaDevAttrMaxBlockDimY] = MODEL_BLOCK_THREADS,
    [cudaDevAttrMaxBlockDimZ] = 64,
    [cudaDevAttrMaxGridDimX] = G_MAXINT32,
    [cudaDevAttrMaxGridDimY] = 65535,
    [cudaDevAttrMaxGridDimZ] = 65535,
    [cudaDevAttrMaxThreadsPerMultiProcessor] = RESIDENT_WARPS * WARP_THREADS,
    [cudaDevAttrMaxBlocksPerMultiprocessor] = RESIDENT_BLOCKS,
    [cudaDevAttrMaxRegistersPerBlock] = REGISTERS,
    [cudaDevAttrMaxRegistersPerMultiprocessor] = REGISTERS,
    [cudaDevAttrMaxSharedMemoryPerBlock] = MODEL_SHARED_BYTES,
    [cudaDevAttrMaxSharedMemoryPerBlockOptin] = MODEL_SHARED_OPT_IN_BYTES,
    [cudaDevAttrMaxSharedMemoryPerMultiprocessor] = SHARED_BYTES,
    [cudaDevAttrReservedSharedMemoryPerBlock] = SHARED_RESERVED_BYTES,
    [cudaDevAttrTotalConstantMemory] = 64 << 10,
    [cudaDevAttrMaxPitch] = G_MAXINT32,
    [cudaDevAttrMaxTexture1DWidth] = 131072,
    [cudaDevAttrMaxTexture1DMipmappedWidth] = 32768,
    [cudaDevAttrMaxTexture1DLinearWidth] = 1 << 28,
    [cudaDevAttrMaxTexture1DLayeredWidth] = 32768,
    [cudaDevAttrMaxTexture1DLayeredLayers] = 2048,
    [cudaDevAttrMaxTexture2DWidth] = 131072,
    [cudaDevAttrMaxTexture2DHeight] = 65536,
    [cudaDevAttrMaxTexture2DMipmappedWidth] = 32768,
    [cudaDevAttrMaxTexture2DMipmappedHeight] = 32768,
    [cudaDevAttrMaxTexture2DLinearWidth] = 131072,
    [cudaDevAttrMaxTexture2DLinearHeight] = 65000,
    [cudaDevAttrMaxTexture2DLinearPitch] = 2097120,
    [cudaDevAttrMaxTexture2DGatherWidth] = 32768,
    [cudaDevAttrMaxTexture2DGatherHeight] = 32768,
    [cudaDevAttrMaxTexture2DLayeredWidth] = 32768,
    [cudaDevAttrMaxTexture2DLayeredHeight] = 32768,
    [cudaDevAttrMaxTexture2DLayeredLayers] = 2048,
    [cudaDevAttrMaxTexture3DWidth] = 16384,
    [cudaDevAttrMaxTexture3DHeight] = 16384,
    [cudaDevAttrMaxTexture3DDepth] = 16384,
    [cudaDevAttrMaxTexture3DWidthAlt] = 8192,
    [cudaDevAttrMaxTexture3DHeightAlt] = 8192,
    [cudaDevAttrMaxTexture3DDepthAlt] = 32768,
    [cudaDevAttrMaxTextureCubemapWidth] = 32768,
    [cudaDevAttrMaxTextureCubemapLayeredWidth] = 32768,
    [cudaDevAttrMaxTextureCubemapLayeredLayers] = 2046,
    [cudaDevAttrMaxSurface1DWidth] = 32768,
    [cudaDevAttrMaxSurface1DLayeredWidth] = 32768,
    [cudaDevAttrMaxSurface1DLayeredLayers] = 2048,
    [cudaDevAttrMaxSurface2DWidth] = 131072,
    [cudaDevAttrMaxSurface2DHeight] = 65536,
    [cudaDevAttrMaxSurface2DLayeredWidth] = 32768,
    [cudaDevAttrMaxSurface2DLayeredHeight] = 32768,
    [cudaDevAttrMaxSurface2DLayeredLayers] = 2048,
    [cudaDevAttrMaxSurface3DWidth] = 16384,
    [cudaDevAttrMaxSurface3DHeight] = 16384,
    [cudaDevAttrMaxSurface3DDepth] = 16384,
    [cudaDevAttrMaxSurfaceCubemapWidth] = 32768,
    [cudaDevAttrMaxSurfaceCubemapLayeredWidth] = 32768,
    [cudaDevAttrMaxSurfaceCubemapLayeredLayers] = 2046,
    [cudaDevAttrTextureAlignment] = 512,
    [cudaDevAttrTexturePitchAlignment] = 32,
    [cudaDevAttrSurfaceAlignment] = 512,
    [cudaDevAttrClockRate] = 1000000, // In kHz: a cycle is a nanosecond.
    [cudaDevAttrMemoryClockRate] = 1600000,
    [cudaDevAttrGlobalMemoryBusWidth] = 128,
    [cudaDevAttrL2CacheSize] = 4 << 20,
    [cudaDevAttrSingleToDoublePrecisionPerfRatio] = 2,
    [cudaDevAttrAsyncEngineCount] = 2,
    [cudaDevAttrGpuOverlap] = 1,
    [cudaDevAttrConcurrentKernels] = 1,
    [cudaDevAttrCooperativeLaunch] = 1,
    [cudaDevAttrComputePreemptionSupported] = 1,
    [cudaDevAttrGlobalL1CacheSupported] = 1,
    [cudaDevAttrLocalL1CacheSupported] = 1,
    [cudaDevAttrUnifiedAddressing] = 1,
    [cudaDevAttrCanMapHostMemory] = 1,
    [cudaDevAttrManagedMemory] = 1,
    [cudaDevAttrMemoryPoolsSupported] = 1,
    [cudaDevAttrConcurrentManagedAccess] = 1,
    [cudaDevAttrHostRegisterSupported] = 1,
    [cudaDevAttrCanUseHostPointerForRegisteredMem] = 1,
    [cudaDevAttrMemSyncDomainCount] = 1,
};

int cpu_model_multiprocessors(void) {
    static int count;
    static gsize is_known;
    if (g_once_init_enter(&is_known)) {
        count = CLAMP((int)g_get_num_processors(), FEWEST_MULTIPROCESSORS, MOST_MULTIPROCESSORS);
        g_once_init_leave(&is_known, 1);
    }
    return count;
}

cudaError_t cpu_model_attribute(int ordinal, enum cudaDeviceAttr attribute, int *value) {
    if ((int)attribute <= 0 || attribute >= cudaDevAttrMax)
        return cudaErrorInvalidValue;
    if (attribute == cudaDevAttrMultiProcessorCount)
        *value = cpu_model_multiprocessors();
    else if (attribute == cudaDevAttrPciBusId || attribute == cudaDevAttrMultiGpuBoardGroupID)
        *value = ordinal;
    else
        *value = attributes[attribute];
    return cudaSuccess;
}

// The smallest split with the L1 cache that honours the kernel's preference and holds one block.
static int carve_out(int preferred_percent, int block_bytes) {
    static const int splits_kib[] = {0, 8, 16, 32, 64, 100, 132};
    int wanted = preferred_percent < 0 ? SHARED_BYTES : SHARED_BYTES * preferred_percent / 100;
    for (size_t i = 0; i < G_N_ELEMENTS(splits_kib); i++)
        if (splits_kib[i] << 10 >= MAX(wanted, block_bytes))
            return splits_kib[i] << 10;
    return SHARED_BYTES;
}

int cpu_model_occupancy(const struct cudaFuncAttributes *kernel, int block_threads,
                        size_t dynamic_shared_bytes) {
    if (block_threads > kernel->maxThreadsPerBlock ||
        dynamic_shared_bytes > (size_t)kernel->maxDynamicSharedSizeBytes)
        return 0;
    Architecture model = *architecture_find(MODEL_ARCH);
    int shared = (int)(kernel->sharedSizeBytes + dynamic_shared_bytes);
    model.shared_bytes =
        carve_out(kernel->preferredShmemCarveout, architecture_block_shared_bytes(&model, shared));
    return architecture_occupancy(&model, block_threads, kernel->numRegs, shared).blocks;
}

// How many there are

static int device_count;
static _Thread_local int current_ordinal;

int cpu_device_count(void) {
    return device_count;
}

int cpu_current_device(void) {
    return current_ordinal;
}

bool cpu_device_exists(int ordinal) {
    return ordinal >= 0 && ordinal < device_count;
}

cudaError_t cpu_select_device(int ordinal) {
    if (!cpu_device_exists(ordinal))
        return cudaErrorInvalidDevice;
    current_ordinal = ordinal;
    return cudaSuccess;
}

bool cpu_read_device_count(Error *err) {
    const char *text = getenv("ICUDA_CPU_DEVICES");
    guint64 count = 1;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, DEVICE_MAX_COUNT, &count, NULL))
        return error_set(err, ERROR_USAGE,
                         "ICUDA_CPU_DEVICES is \"%s\"; it must be a number from 1 to %d", text,
                         DEVICE_MAX_COUNT);
    device_count = (int)count;
    return true;
}
