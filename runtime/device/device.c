#include "runtime/device/device.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "runtime/base/uplink.h"

static struct {
    DeviceOpener *opener;
    DeviceListener *listener;
    pthread_once_t open_once;
    const Device *_Atomic opened;
    cudaError_t open_status;
    Error open_error;
    const char *_Atomic notice;
} opening = {.open_once = PTHREAD_ONCE_INIT};

void device_set_opener(DeviceOpener *open) {
    opening.opener = open;
}

static void open_device(void) {
    if (opening.opened)
        return;
    g_assert(opening.opener);
    const Device *device = NULL;
    const char *about_choice = NULL;
    opening.open_status = opening.opener(&device, &about_choice, &opening.open_error);
    opening.notice = about_choice;
    opening.opened = device;
}

const Device *device_get(Error *err) {
    pthread_once(&opening.open_once, open_device);
    if (!opening.opened && err)
        error_set(err, opening.open_error.kind, "%s", opening.open_error.message);
    return opening.opened;
}

cudaError_t device_open_status(void) {
    pthread_once(&opening.open_once, open_device);
    return opening.open_status;
}

const Device *device_if_open(void) {
    return opening.opened;
}

const char *device_take_notice(void) {
    return opening.notice ? atomic_exchange(&opening.notice, NULL) : NULL;
}

// A GPU that serves one process at a time is left for whichever first has work for it.
static void *warm(void *unused) {
    const Device *device = device_get(NULL);
    if (device && opening.listener)
        opening.listener(device);
    if (device && device_attribute(cudaDevAttrComputeMode) == cudaComputeModeDefault)
        device->select(0); // A failure is met again, and reported, by the first real use.
    return unused;
}

void device_warm(DeviceListener *listener) {
    opening.listener = listener;
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGTRAP); // The driver's threads inherit this, and call cell code.
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, warm, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void device_use(const Device *device) {
    opening.opened = device;
}

int device_attribute(enum cudaDeviceAttr which) {
    const Device *device = device_if_open();
    int value = 0;
    return device->attribute(device->current(), which, &value) ? 0 : value;
}

// 0 leaves the peak out.
static double attribute_or_zero(enum cudaDeviceAttr which) {
    return device_if_open()->interprets_ptx ? 0 : device_attribute(which);
}

// Clock rates are in kHz, and memory moves data on both edges.
Peaks device_peaks(void) {
    Peaks peaks = {.bytes_per_s = 2 * 1e3 * attribute_or_zero(cudaDevAttrMemoryClockRate) *
                                  attribute_or_zero(cudaDevAttrGlobalMemoryBusWidth) / 8};
    int arch = (int)(10 * attribute_or_zero(cudaDevAttrComputeCapabilityMajor) +
                     attribute_or_zero(cudaDevAttrComputeCapabilityMinor));
    double cycles_per_s = 1e3 * attribute_or_zero(cudaDevAttrClockRate) *
                          attribute_or_zero(cudaDevAttrMultiProcessorCount);
    for (MathKind kind = 0; kind < MATH_KINDS; kind++)
        peaks.flops_per_s[kind] = cycles_per_s * peaks_flops_per_cycle(arch, kind);
    return peaks;
}

cudaError_t device_copy_now(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    const Device *device = device_if_open();
    cudaError_t status = device->copy(to, from, bytes, stream);
    return status ? status : device->stream_synchronize(stream);
}

DeviceVisit device_visit(int ordinal) {
    int previous = device_if_open()->current();
    return (DeviceVisit){device_if_open()->select(ordinal), previous};
}

cudaError_t device_wait_for(int ordinal) {
    g_auto(DeviceVisit) visit = device_visit(ordinal);
    return visit.status ? visit.status : device_if_open()->synchronize();
}

void device_leave(DeviceVisit *visit) {
    device_if_open()->select(visit->previous);
}

// Assembling

cudaError_t device_assemble(const DeviceCode *code, int arch, DeviceModule **module, Error *err) {
    const Device *device = device_if_open();
    if (device->interprets_ptx)
        return device->module_load(code, module, err);
    g_auto(Answer) answer = {0};
    if (!uplink_ask(&(Ask){ASK_ASSEMBLE, .build = {code->ptx, NULL, arch}}, &answer, err))
        return cudaErrorInvalidPtx;
    DeviceCode assembled = *code;
    assembled.cubin_path = answer.built.cubin;
    return device->module_load(&assembled, module, err);
}

dim3 device_cluster_shape(const DeviceLaunch *launch, const struct cudaFuncAttributes *attributes) {
    dim3 shape = {(unsigned)attributes->requiredClusterWidth,
                  (unsigned)attributes->requiredClusterHeight,
                  (unsigned)attributes->requiredClusterDepth};
    for (unsigned i = 0; i < launch->attribute_count; i++) {
        const cudaLaunchAttributeValue *value = &launch->attributes[i].val;
        if (launch->attributes[i].id == cudaLaunchAttributeClusterDimension)
            shape = (dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    }
    return (dim3){MAX(shape.x, 1), MAX(shape.y, 1), MAX(shape.z, 1)};
}
