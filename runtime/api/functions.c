// The runtime API's calls about a kernel: its attributes and its occupancy.
#include "runtime/api/call.h"
#include "runtime/api/foreign.h"
#include "runtime/launch/stubs.h"

static cudaError_t get_attributes(struct cudaFuncAttributes *attributes, const void *handle) {
    LoadedKernel *loaded;
    cudaError_t status = stubs_kernel(handle, &loaded, call_error());
    return status ? status : call_device()->kernel_attributes(loaded->kernel, attributes);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    return SERVE_INTO(
        attr, OWN_OR_FOREIGN(func, get_attributes(attr, func), cudaFuncGetAttributes, attr, func));
}

static cudaError_t set_attribute(const void *handle, enum cudaFuncAttribute attribute, int value) {
    LoadedKernel *loaded;
    cudaError_t status = stubs_kernel(handle, &loaded, call_error());
    if (status)
        return status;
    int fixed = loaded->limits.static_shared_bytes;
    int most = loaded->device_limits.shared_opt_in_bytes;
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value <= most - fixed)
        return stubs_set_attribute(handle, attribute, value, call_error());
    error_set(call_error(), ERROR_CUDA,
              "%d static + %d dynamic bytes of shared memory is over this device's limit of %d a "
              "block; %d dynamic bytes would fit",
              fixed, value, most, most - fixed);
    return cudaErrorInvalidValue;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
    return SERVE(OWN_OR_FOREIGN(func, set_attribute(func, attr, value), cudaFuncSetAttribute, func,
                                attr, value));
}

#if CUDART_VERSION >= 12080
static cudaError_t set_attribute_on(int ordinal, const void *handle,
                                    enum cudaFuncAttribute attribute, int value) {
    cudaError_t status = call_check_ordinal(ordinal);
    if (status)
        return status;
    g_auto(DeviceVisit) visit = device_visit(ordinal);
    return visit.status ? visit.status : set_attribute(handle, attribute, value);
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attr,
                                            int value, int device) {
    return SERVE(OWN_OR_FOREIGN(kernel, set_attribute_on(device, kernel, attr, value),
                                cudaKernelSetAttributeForDevice, kernel, attr, value, device));
}
#endif

// Every device that CUDA still supports has one store for L1 and shared memory, whose split is a
// percentage.
static cudaError_t set_cache_config(const void *handle, enum cudaFuncCache config) {
    static const int carveouts[] = {
        [cudaFuncCachePreferNone] = cudaSharedmemCarveoutDefault,
        [cudaFuncCachePreferShared] = cudaSharedmemCarveoutMaxShared,
        [cudaFuncCachePreferL1] = cudaSharedmemCarveoutMaxL1,
        [cudaFuncCachePreferEqual] = 50,
    };
    if ((size_t)config >= G_N_ELEMENTS(carveouts))
        return cudaErrorInvalidValue;
    return set_attribute(handle, cudaFuncAttributePreferredSharedMemoryCarveout, carveouts[config]);
}

cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig) {
    return SERVE(OWN_OR_FOREIGN(func, set_cache_config(func, cacheConfig), cudaFuncSetCacheConfig,
                                func, cacheConfig));
}

static cudaError_t get_parameter(const void *handle, size_t index, size_t *offset, size_t *bytes) {
    LoadedKernel *loaded;
    size_t unwanted;
#if CUDART_VERSION >= 12040
    if (foreign_is_kernel(handle))
        return HAND_ON(foreign_refuse(), cudaFuncGetParamInfo, handle, index, offset, bytes);
#endif
    cudaError_t status = stubs_kernel(handle, &loaded, call_error());
    return status ? status
                  : call_device()->kernel_parameter(loaded->kernel, index, offset,
                                                    bytes ? bytes : &unwanted);
}

cudaError_t cudaFuncGetParamInfo(const void *func, size_t paramIndex, size_t *paramOffset,
                                 size_t *paramSize) {
    return SERVE_INTO(paramOffset, get_parameter(func, paramIndex, paramOffset, paramSize));
}

static cudaError_t get_occupancy(int *blocks, const void *handle, int threads,
                                 size_t shared_bytes) {
    if (foreign_is_kernel(handle))
        return HAND_ON(foreign_refuse(), cudaOccupancyMaxActiveBlocksPerMultiprocessor, blocks,
                       handle, threads, shared_bytes);
    LoadedKernel *loaded;
    cudaError_t status = stubs_kernel(handle, &loaded, call_error());
    return status ? status
                  : call_device()->kernel_occupancy(loaded->kernel, threads, shared_bytes, blocks);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize) {
    return SERVE_INTO(numBlocks, get_occupancy(numBlocks, func, blockSize, dynamicSMemSize));
}

// Its one flag matters only to Maxwell's global caching.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned int flags) {
    return SERVE_INTO(numBlocks, flags > cudaOccupancyDisableCachingOverride
                                     ? cudaErrorInvalidValue
                                     : get_occupancy(numBlocks, func, blockSize, dynamicSMemSize));
}

// A binary search, since occupancy only falls as shared memory grows.
static cudaError_t find_spare_shared(size_t *bytes, const void *handle, int blocks, int threads) {
    LoadedKernel *loaded;
    cudaError_t status = stubs_kernel(handle, &loaded, call_error());
    if (status)
        return status;
    size_t fits = 0, too_many = (size_t)loaded->limits.dynamic_shared_bytes + 1;
    while (!status && too_many - fits > 1) {
        size_t middle = fits + (too_many - fits) / 2;
        int resident = 0;
        status = call_device()->kernel_occupancy(loaded->kernel, threads, middle, &resident);
        *(resident >= blocks ? &fits : &too_many) = middle;
    }
    *bytes = fits;
    return status;
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, const void *func,
                                                      int numBlocks, int blockSize) {
    return SERVE_INTO(dynamicSmemSize,
                      OWN_OR_FOREIGN(func,
                                     find_spare_shared(dynamicSmemSize, func, numBlocks, blockSize),
                                     cudaOccupancyAvailableDynamicSMemPerBlock, dynamicSmemSize,
                                     func, numBlocks, blockSize));
}

static cudaError_t ask_of_clusters(cudaError_t (*ask)(const DeviceLaunch *, int *), int *answer,
                                   const void *handle, const cudaLaunchConfig_t *config) {
    if (!answer || !config || (config->numAttrs && !config->attrs))
        return cudaErrorInvalidValue;
    LoadedKernel *loaded;
    cudaError_t status = stubs_kernel(handle, &loaded, call_error());
    if (status)
        return status;
    DeviceLaunch launch = {.kernel = loaded->kernel,
                           .grid = config->gridDim,
                           .block = config->blockDim,
                           .shared_bytes = config->dynamicSmemBytes,
                           .stream = config->stream,
                           .attributes = config->attrs,
                           .attribute_count = config->numAttrs};
    return ask(&launch, answer);
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *clusterSize, const void *func,
                                                 const cudaLaunchConfig_t *launchConfig) {
    return SERVE_ON_GPU(OWN_OR_FOREIGN(
        func, ask_of_clusters(call_device()->largest_cluster, clusterSize, func, launchConfig),
        cudaOccupancyMaxPotentialClusterSize, clusterSize, func, launchConfig));
}

cudaError_t cudaOccupancyMaxActiveClusters(int *numClusters, const void *func,
                                           const cudaLaunchConfig_t *launchConfig) {
    return SERVE_ON_GPU(OWN_OR_FOREIGN(
        func, ask_of_clusters(call_device()->resident_clusters, numClusters, func, launchConfig),
        cudaOccupancyMaxActiveClusters, numClusters, func, launchConfig));
}

// The driver may launch it, or put it in a graph. A library's launches are not seen, so its
// __constant__ variables are brought up to date now too.
static cudaError_t prepare_for_driver(const void *handle, LoadedKernel **loaded) {
    cudaError_t status = stubs_prepare_node(handle, loaded, call_error());
    return status || stream_table_is_capturing()
               ? status
               : stubs_prepare(handle, NULL, loaded, call_error());
}

static cudaError_t get_function(cudaFunction_t *function, const void *handle) {
    LoadedKernel *loaded;
    cudaError_t status = prepare_for_driver(handle, &loaded);
    if (!status)
        *function = (cudaFunction_t)loaded->kernel;
    return status;
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *functionPtr, const void *symbolPtr) {
    return SERVE_ON_GPU(functionPtr
                            ? OWN_OR_FOREIGN(symbolPtr, get_function(functionPtr, symbolPtr),
                                             cudaGetFuncBySymbol, functionPtr, symbolPtr)
                            : cudaErrorInvalidValue);
}

// The device's own handle becomes one more name of the kernel. The driver can launch it too.
static cudaError_t get_kernel(cudaKernel_t *kernel, const void *handle) {
    LoadedKernel *loaded;
    cudaError_t status = prepare_for_driver(handle, &loaded);
    if (status)
        return status;
    if (!stubs_has(loaded->kernel))
        stubs_add((Module *)loaded->module, loaded->checked->source.symbol, loaded->kernel);
    *kernel = (cudaKernel_t)loaded->kernel;
    return cudaSuccess;
}

cudaError_t cudaGetKernel(cudaKernel_t *kernelPtr, const void *entryFuncAddr) {
    return SERVE_INTO(kernelPtr, OWN_OR_FOREIGN(entryFuncAddr, get_kernel(kernelPtr, entryFuncAddr),
                                                cudaGetKernel, kernelPtr, entryFuncAddr));
}

#if CUDART_VERSION >= 12030
static cudaError_t get_name(const char **name, const void *handle) {
    LoadedKernel *loaded;
    cudaError_t status = stubs_kernel(handle, &loaded, call_error());
    if (!status)
        *name = loaded->checked->source.symbol;
    return status;
}

cudaError_t cudaFuncGetName(const char **name, const void *func) {
    return SERVE_INTO(name,
                      OWN_OR_FOREIGN(func, get_name(name, func), cudaFuncGetName, name, func));
}
#endif

// As cudaDeviceSetSharedMemConfig.
cudaError_t cudaFuncSetSharedMemConfig(const void *func, enum cudaSharedMemConfig config) {
    LoadedKernel *loaded;
    return SERVE(config > cudaSharedMemBankSizeEightByte ? cudaErrorInvalidValue
                 : foreign_is_kernel(func)               ? cudaSuccess
                                           : stubs_kernel(func, &loaded, call_error()));
}
