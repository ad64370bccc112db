#include "tests/unit/fake_launcher.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/running.h"
#include "tests/unit/fake_kernel.h"

enum { MAX_HANDLES = 8192 };

struct DeviceModule {
    unsigned char variable[FAKE_VARIABLE_BYTES];
};

struct DeviceKernel {
    int dynamic_shared_bytes;
};

struct CUevent_st {
    double time_us;
};

FakeLauncherState fake_launcher;
static double clock_us;

static int count(void) {
    return 2;
}

static cudaError_t attribute(int ordinal, enum cudaDeviceAttr which, int *value) {
    static const int values[cudaDevAttrMax] = {
        [cudaDevAttrMaxThreadsPerBlock] = 1024,
        [cudaDevAttrMaxBlockDimX] = 1024,
        [cudaDevAttrMaxBlockDimY] = 1024,
        [cudaDevAttrMaxBlockDimZ] = 64,
        [cudaDevAttrMaxGridDimX] = INT32_MAX,
        [cudaDevAttrMaxGridDimY] = 65535,
        [cudaDevAttrMaxGridDimZ] = 65535,
        [cudaDevAttrMaxRegistersPerBlock] = 65536,
        [cudaDevAttrMaxSharedMemoryPerBlockOptin] = 232448,
        [cudaDevAttrMultiProcessorCount] = 132,
    };
    (void)ordinal;
    *value = values[which];
    return cudaSuccess;
}

static cudaError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width, size_t height, cudaStream_t stream) {
    (void)stream;
    fake_launcher.copies++;
    for (size_t row = 0; row < height; row++)
        memmove((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    return cudaSuccess;
}

static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    return copy_2d(to, 0, from, 0, bytes, 1, stream);
}

static cudaError_t fill(void *to, int byte, size_t bytes, cudaStream_t stream) {
    (void)stream;
    memset(to, byte, bytes);
    return cudaSuccess;
}

static cudaError_t stream_query(cudaStream_t stream) {
    (void)stream;
    return fake_launcher.busy ? cudaErrorNotReady : cudaSuccess;
}

static cudaError_t stream_synchronize(cudaStream_t stream) {
    (void)stream;
    return fake_device.sticky_error;
}

static cudaError_t call_host(cudaStream_t stream, cudaHostFn_t function, void *data) {
    (void)stream;
    fake_launcher.host_calls++;
    function(data);
    return cudaSuccess;
}

static cudaError_t capture_status(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    (void)stream;
    *status = fake_launcher.capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

static cudaError_t event_create(unsigned flags, cudaEvent_t *event) {
    static struct CUevent_st events[MAX_HANDLES];
    (void)flags;
    *event = &events[fake_launcher.events++ % MAX_HANDLES];
    return cudaSuccess;
}

static cudaError_t event_record(cudaEvent_t event, cudaStream_t stream) {
    (void)stream;
    fake_launcher.event_records++;
    event->time_us = clock_us;
    return cudaSuccess;
}

static cudaError_t event_done(cudaEvent_t event) {
    (void)event;
    return fake_device.sticky_error;
}

static cudaError_t event_elapsed(cudaEvent_t start, cudaEvent_t end, float *elapsed_ms) {
    *elapsed_ms = (float)(end->time_us - start->time_us) / 1000;
    return fake_device.sticky_error;
}

static cudaError_t module_load(const DeviceCode *code, DeviceModule **module,
                               Error *err G_GNUC_UNUSED) {
    static DeviceModule modules[MAX_HANDLES];
    (void)code;
    clock_us += 500;
    *module = &modules[fake_launcher.modules++];
    fake_launcher.own_copy = memset((*module)->variable, FAKE_INITIAL_BYTE, FAKE_VARIABLE_BYTES);
    return cudaSuccess;
}

static cudaError_t module_global(DeviceModule *module, const char *symbol, uint64_t *address,
                                 size_t *bytes) {
    (void)symbol;
    *address = (uint64_t)module->variable;
    *bytes = FAKE_VARIABLE_BYTES;
    return cudaSuccess;
}

static cudaError_t module_kernel(DeviceModule *module, const char *symbol, DeviceKernel **kernel) {
    static DeviceKernel kernels[MAX_HANDLES], *next = kernels;
    (void)module;
    *next = (DeviceKernel){48 << 10};
    *kernel = next++;
    return strcmp(symbol, "absent") == 0 ? cudaErrorSymbolNotFound : cudaSuccess;
}

static cudaError_t kernel_attributes(DeviceKernel *kernel, struct cudaFuncAttributes *attributes) {
    *attributes =
        (struct cudaFuncAttributes){.numRegs = 32,
                                    .maxThreadsPerBlock = 1024,
                                    .maxDynamicSharedSizeBytes = kernel->dynamic_shared_bytes};
    return cudaSuccess;
}

static cudaError_t kernel_set(DeviceKernel *kernel, enum cudaFuncAttribute attribute, int value) {
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize)
        kernel->dynamic_shared_bytes = value;
    return cudaSuccess;
}

static cudaError_t kernel_parameter(DeviceKernel *kernel, size_t index, size_t *offset,
                                    size_t *bytes) {
    (void)kernel;
    *offset = 0;
    *bytes = sizeof(int);
    return index == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

static cudaError_t launch(const DeviceLaunch *request) {
    (void)request;
    fake_launcher.launches++;
    clock_us += fake_launcher.kernel_us;
    return cudaSuccess;
}

static bool assemble(const Ask *ask, Answer *answer, Error *err G_GNUC_UNUSED) {
    g_free(fake_launcher.assembled);
    fake_launcher.assembled = g_strdup(ask->build.text);
    answer->built.cubin = "assembled";
    return true;
}

static char *describe(Site site) {
    (void)site;
    return g_strdup("In[1]:2");
}

void fake_launcher_install(void) {
    static Device device;
    fake_device_install();
    device = *device_if_open();
    device.count = count;
    device.attribute = attribute;
    device.copy = copy;
    device.copy_2d = copy_2d;
    device.fill = fill;
    device.stream_query = stream_query;
    device.stream_synchronize = stream_synchronize;
    device.stream_call_host = call_host;
    device.stream_capture_status = capture_status;
    device.event_create = event_create;
    device.event_record = event_record;
    device.event_query = device.event_synchronize = event_done;
    device.event_elapsed = event_elapsed;
    device.module_load = module_load;
    device.module_global = module_global;
    device.module_kernel = module_kernel;
    device.kernel_attributes = kernel_attributes;
    device.kernel_set_attribute = kernel_set;
    device.kernel_parameter = kernel_parameter;
    device.launch = launch;
    device_use(&device);
    fake_kernel_install(assemble);
    running_install((Runner){.fail = error_clear, .describe = describe});
}

ModuleSpec fake_module(const char *ptx) {
    int file = memfd_create("ptx", 0);
    g_assert_true(write(file, ptx, strlen(ptx)) >= 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    return (ModuleSpec){g_intern_string(path), ptx, .arch = 90};
}
