// Streams, events, modules and launches.
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/cpu/cpu_fault.h"
#include "tests/driver/played.h"

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    return ON_CPU(stream_create(flags, priority, stream));
}

CUresult cuStreamDestroy(CUstream stream) {
    return ON_CPU(stream_destroy(stream));
}

CUresult cuStreamQuery(CUstream stream) {
    return ON_CPU(stream_query(stream));
}

CUresult cuStreamSynchronize(CUstream stream) {
    return ON_CPU(stream_synchronize(stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    return ON_CPU(stream_wait_event(stream, event, flags));
}

CUresult cuStreamIsCapturing(CUstream stream G_GNUC_UNUSED, CUstreamCaptureStatus *status) {
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *data,
                             unsigned flags G_GNUC_UNUSED) {
    return ON_CPU(stream_call_back(stream, (DeviceCallback *)function, data));
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    return ON_CPU(stream_call_host(stream, function, data));
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags G_GNUC_UNUSED) {
    return played_cpu->stream_write_word ? ON_CPU(stream_write_word(stream, address, value))
                                         : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    return ON_CPU(event_create(flags, event));
}

CUresult cuEventDestroy(CUevent event) {
    return ON_CPU(event_destroy(event));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return ON_CPU(event_record(event, stream));
}

CUresult cuEventQuery(CUevent event) {
    return ON_CPU(event_query(event));
}

CUresult cuEventSynchronize(CUevent event) {
    return ON_CPU(event_synchronize(event));
}

CUresult cuEventElapsedTime(float *elapsed_ms, CUevent start, CUevent end) {
    return ON_CPU(event_elapsed(start, end, elapsed_ms));
}

// Modules

static cudaError_t (*load_cubin)(const DeviceCode *code, DeviceModule **module, Error *err);
static _Thread_local const DeviceCode *loading;

static cudaError_t hear_of_code(const DeviceCode *code, DeviceModule **module, Error *err) {
    loading = code;
    return load_cubin(code, module, err);
}

void played_listen_for_ptx(void) {
    static gsize is_listening;
    Device *gpu = (Device *)IN_WORKER(device_if_open)();
    if (gpu && g_once_init_enter(&is_listening)) {
        load_cubin = gpu->module_load;
        gpu->module_load = hear_of_code;
        g_once_init_leave(&is_listening, 1);
    }
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
    Error err = {0};
    return access(path, R_OK) ? CUDA_ERROR_FILE_NOT_FOUND
                              : ON_CPU(module_load(loading, (DeviceModule **)module, &err));
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    return ON_CPU(module_global((DeviceModule *)module, name, (uint64_t *)address, bytes));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return ON_CPU(module_kernel((DeviceModule *)module, name, (DeviceKernel **)function));
}

CUresult cuFuncLoad(CUfunction function G_GNUC_UNUSED) {
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction function) {
    struct cudaFuncAttributes all;
    CUresult status = ON_CPU(kernel_attributes((DeviceKernel *)function, &all));
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = all.maxThreadsPerBlock,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)all.sharedSizeBytes,
        [CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = (int)all.constSizeBytes,
        [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = (int)all.localSizeBytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = all.numRegs,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = all.ptxVersion,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = all.binaryVersion,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = all.maxDynamicSharedSizeBytes};
    *value = values[which];
    return status;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
    return ON_CPU(
        kernel_set_attribute((DeviceKernel *)function, (enum cudaFuncAttribute)which, value));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
    return ON_CPU(kernel_parameter((DeviceKernel *)function, index, offset, bytes));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
    return ON_CPU(kernel_occupancy((DeviceKernel *)function, threads, shared_bytes, blocks));
}

// Launches

static _Atomic int64_t deadline_us; // Of the kernel that is running, or 0.

static void *watch(void *unused) {
    while (!deadline_us || g_get_monotonic_time() < deadline_us)
        g_usleep(10000);
    IN_WORKER(cpu_fault_interrupt)(); // Its status is that of a timeout.
    return unused;
}

static void set_watchdog(void *limit_ms) {
    static gsize is_watching;
    if (g_once_init_enter(&is_watching))
        g_once_init_leave(&is_watching, (gsize)g_thread_new("watchdog", watch, NULL));
    deadline_us = limit_ms ? g_get_monotonic_time() + 1000 * (intptr_t)limit_ms : 0;
}

// A sanitizer would object to libc's write.
static bool is_readable(uint64_t address) {
    int fd = memfd_create("probe", 0);
    bool is_read = syscall(SYS_write, fd, address, 1) == 1;
    close(fd);
    return is_read;
}

static void admit(void *page) {
    IN_WORKER(regions_add)((Region){(uint64_t)page, (uint64_t)page + (uint64_t)getpagesize(), 0});
}

static void expel(void *page) {
    Region region;
    if (IN_WORKER(regions_find)((uint64_t)page, &region) &&
        region.end - region.begin == (uint64_t)getpagesize())
        IN_WORKER(regions_remove)((uint64_t)page, NULL);
}

static void queue_for_host_pages(const DeviceLaunch *launch, CUhostFn function) {
    uint64_t page = (uint64_t)getpagesize(), pointer;
    size_t offset, bytes;
    for (size_t i = 0; !played_cpu->kernel_parameter(launch->kernel, i, &offset, &bytes); i++) {
        if (bytes != sizeof pointer)
            continue;
        memcpy(&pointer, launch->arguments[i], sizeof pointer);
        pointer -= pointer % page;
        if (is_readable(pointer))
            played_cpu->stream_call_host(launch->stream, function, (void *)pointer);
    }
}

static CUresult start(const DeviceLaunch *launch) {
    void *limit_ms = (void *)played_setting("PLAY_WATCHDOG_MS", 0);
    bool is_pageable = played_setting("PLAY_PAGEABLE", 0);
    if (is_pageable)
        queue_for_host_pages(launch, admit);
    if (limit_ms)
        played_cpu->stream_call_host(launch->stream, set_watchdog, limit_ms);
    CUresult status = ON_CPU(launch(launch));
    if (limit_ms)
        played_cpu->stream_call_host(launch->stream, set_watchdog, NULL);
    if (is_pageable)
        queue_for_host_pages(launch, expel);
    return status;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra G_GNUC_UNUSED) {
    return start(&(DeviceLaunch){(DeviceKernel *)function,
                                 {grid_x, grid_y, grid_z},
                                 {block_x, block_y, block_z},
                                 shared_bytes,
                                 stream,
                                 .arguments = arguments});
}
