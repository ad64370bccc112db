// The runtime API's device management.
#include <stdatomic.h>
#include <unistd.h>

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/memory/memory.h"

static cudaError_t give(int *to, int value) {
    if (to)
        *to = value;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    give(count, 0);
    return SERVE_INTO(count, give(count, call_device()->count()));
}

cudaError_t cudaGetDevice(int *device) {
    return SERVE_INTO(device, give(device, call_device()->current()));
}

static _Thread_local bool has_selected;

static cudaError_t select_device(int ordinal) {
    cudaError_t status = call_check_ordinal(ordinal);
    if (status || (status = call_device()->select(ordinal)))
        return status;
    has_selected = true;
    call_note_device(ordinal);
    if (gettid() == getpid())
        memory_choices()->device = ordinal;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return SERVE(select_device(device));
}

// The list matters only to a thread that has no device yet, which takes the first that works.
static cudaError_t select_among(const int *ordinals, int count) {
    if (count < 0 || count > call_device()->count() || (count && !ordinals))
        return cudaErrorInvalidValue;
    cudaError_t status = cudaSuccess;
    for (int i = 0; i < count; i++)
        if ((status = call_check_ordinal(ordinals[i])))
            return status;
    for (int i = 0; !has_selected && i < count; i++)
        status = select_device(ordinals[i]);
    return status;
}

cudaError_t cudaSetValidDevices(int *device_arr, int len) {
    return SERVE(select_among(device_arr, len));
}

static cudaError_t get_properties(struct cudaDeviceProp *properties, int ordinal) {
    cudaError_t status = call_check_ordinal(ordinal);
    return status ? status : device_properties(call_device(), ordinal, properties);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    return SERVE_INTO(prop, get_properties(prop, device));
}

static cudaError_t get_attribute(int *value, enum cudaDeviceAttr attribute, int ordinal) {
    cudaError_t status = call_check_ordinal(ordinal);
    return status ? status : call_device()->attribute(ordinal, attribute, value);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
    return SERVE_INTO(value, get_attribute(value, attr, device));
}

cudaError_t cudaDeviceSynchronize(void) {
    return SERVE(call_device()->synchronize());
}

// In a notebook the device holds other cells' arrays, variables and handles, and pasted code ends
// with this call out of habit. So it only waits, which also flushes printf; %reset frees things.
cudaError_t cudaDeviceReset(void) {
    return SERVE(call_device()->synchronize());
}

cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit) {
    return SERVE_INTO(pValue, call_device()->get_limit(limit, pValue));
}

// The printf buffer and the heap are fixed once a kernel has used them. A cell that is run again
// asks for what it already has, which is no error.
static cudaError_t set_limit(enum cudaLimit limit, size_t value) {
    bool is_fixed_by_use = limit == cudaLimitPrintfFifoSize || limit == cudaLimitMallocHeapSize;
    cudaError_t status = call_device()->set_limit(limit, value);
    size_t current;
    if (status != cudaErrorInvalidValue || !is_fixed_by_use ||
        call_device()->get_limit(limit, &current) != cudaSuccess)
        return status;
    if (current >= value)
        return cudaSuccess;
    error_set(call_error(), ERROR_CUDA,
              "this limit is %zu bytes, and cannot grow once a kernel has run; restart the "
              "notebook's kernel and set it first",
              current);
    return status;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    return SERVE(set_limit(limit, value));
}

// Preferences that a device without libcudart has no use for are only remembered.
static struct { atomic_uint cache_config, flags; } preferences[DEVICE_MAX_COUNT];

static cudaError_t remember_cache_config(enum cudaFuncCache config) {
    if ((unsigned)config > cudaFuncCachePreferEqual)
        return cudaErrorInvalidValue;
    preferences[call_device()->current()].cache_config = config;
    return cudaSuccess;
}

static cudaError_t recall_cache_config(enum cudaFuncCache *config) {
    *config = preferences[call_device()->current()].cache_config;
    return cudaSuccess;
}

// There is one way of scheduling at a time.
static cudaError_t remember_flags(int ordinal, unsigned flags) {
    if (flags & ~(unsigned)cudaDeviceMask || __builtin_popcount(flags & cudaDeviceScheduleMask) > 1)
        return cudaErrorInvalidValue;
    preferences[ordinal].flags = flags;
    return cudaSuccess;
}

static cudaError_t recall_flags(unsigned *flags) {
    *flags = preferences[call_device()->current()].flags | cudaDeviceMapHost;
    return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig) {
    return SERVE(
        HAND_ON(remember_cache_config(cacheConfig), cudaDeviceSetCacheConfig, cacheConfig));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *pCacheConfig) {
    return SERVE_INTO(pCacheConfig, HAND_ON(recall_cache_config(pCacheConfig),
                                            cudaDeviceGetCacheConfig, pCacheConfig));
}

cudaError_t cudaSetDeviceFlags(unsigned int flags) {
    return SERVE(
        HAND_ON(remember_flags(call_device()->current(), flags), cudaSetDeviceFlags, flags));
}

cudaError_t cudaGetDeviceFlags(unsigned int *flags) {
    return SERVE_INTO(flags, HAND_ON(recall_flags(flags), cudaGetDeviceFlags, flags));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    return SERVE(HAND_ON((give(leastPriority, 0), give(greatestPriority, 0)),
                         cudaDeviceGetStreamPriorityRange, leastPriority, greatestPriority));
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    return SERVE_INTO(driverVersion, HAND_ON(give(driverVersion, CUDART_VERSION),
                                             cudaDriverGetVersion, driverVersion));
}

// Without libcudart, all the devices are alike.
cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop) {
    return SERVE_INTO(device && prop, HAND_ON(give(device, 0), cudaChooseDevice, device, prop));
}

static cudaError_t initialise(int ordinal, unsigned device_flags, unsigned flags) {
    cudaError_t status = call_check_ordinal(ordinal);
    if (status || !flags)
        return status;
    return flags == cudaInitDeviceFlagsAreValid ? remember_flags(ordinal, device_flags)
                                                : cudaErrorInvalidValue;
}

cudaError_t cudaInitDevice(int device, unsigned int deviceFlags, unsigned int flags) {
    return SERVE(HAND_ON(initialise(device, deviceFlags, flags), cudaInitDevice, device,
                         deviceFlags, flags));
}

static cudaError_t get_bus_id(char *text, int length, int ordinal) {
    int bus = 0;
    cudaError_t status = get_attribute(&bus, cudaDevAttrPciBusId, ordinal);
    if (!status)
        g_snprintf(text, (gulong)length, "0000:%02X:00.0", (unsigned)bus);
    return status;
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device) {
    return SERVE_INTO(pciBusId && len > 0, HAND_ON(get_bus_id(pciBusId, len, device),
                                                   cudaDeviceGetPCIBusId, pciBusId, len, device));
}

static cudaError_t find_by_bus_id(int *found, const char *text) {
    g_autoptr(GRegex) form =
        g_regex_new("^(?:([0-9a-f]+):)?([0-9a-f]+):([0-9a-f]+)(?:\\.([0-9a-f]+))?$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return cudaErrorInvalidValue;
    uint64_t parts[4]; // The domain, the bus, the device and the function.
    for (int i = 0; i < 4; i++) {
        g_autofree char *part = g_match_info_fetch(match, i + 1);
        parts[i] = part ? g_ascii_strtoull(part, NULL, 16) : 0;
    }
    for (int ordinal = 0, bus; !get_attribute(&bus, cudaDevAttrPciBusId, ordinal); ordinal++)
        if (parts[1] == (uint64_t)bus && !(parts[0] | parts[2] | parts[3]))
            return give(found, ordinal);
    error_set(call_error(), ERROR_CUDA, "no device is at %s", text);
    return cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *pciBusId) {
    return SERVE_INTO(device && pciBusId, HAND_ON(find_by_bus_id(device, pciBusId),
                                                  cudaDeviceGetByPCIBusId, device, pciBusId));
}

cudaError_t cudaCtxResetPersistingL2Cache(void) {
    return SERVE(HAND_ON(cudaSuccess, cudaCtxResetPersistingL2Cache, ));
}

// Their own header is not in every toolkit.
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

cudaError_t cudaProfilerStart(void) {
    return SERVE(HAND_ON(cudaSuccess, cudaProfilerStart, ));
}

cudaError_t cudaProfilerStop(void) {
    return SERVE(HAND_ON(cudaSuccess, cudaProfilerStop, ));
}

// Every device that CUDA still supports has banks of four bytes, whatever is asked for.
cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config) {
    return SERVE(config > cudaSharedMemBankSizeEightByte ? cudaErrorInvalidValue : cudaSuccess);
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *pConfig) {
    return SERVE_INTO(pConfig, (*pConfig = cudaSharedMemBankSizeFourByte, cudaSuccess));
}

// Needs no device.
struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind f) {
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

// Needs no device.
cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    typedef cudaError_t GetVersion(int *);
    GetVersion *get_version = (GetVersion *)cudart_find(__func__);
    if (!runtimeVersion)
        return call_end(__func__, SITE_OF_CALLER(), cudaErrorInvalidValue);
    return get_version ? get_version(runtimeVersion) : give(runtimeVersion, CUDART_VERSION);
}

#if CUDART_VERSION < 13000
ALSO_NAMED(cudaDeviceSynchronize, cudaThreadSynchronize);
ALSO_NAMED(cudaDeviceReset, cudaThreadExit);
ALSO_NAMED(cudaDeviceGetLimit, cudaThreadGetLimit);
ALSO_NAMED(cudaDeviceSetLimit, cudaThreadSetLimit);
ALSO_NAMED(cudaDeviceGetCacheConfig, cudaThreadGetCacheConfig);
ALSO_NAMED(cudaDeviceSetCacheConfig, cudaThreadSetCacheConfig);
#endif
