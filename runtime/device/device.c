#include "runtime/device/device.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/cpu.h"
#include "runtime/gpu/gpu.h"
#include "runtime/gpu/hardware.h"

static pthread_once_t open_once = PTHREAD_ONCE_INIT;
static const Device *_Atomic opened;
static cudaError_t open_status;
static Error open_error;
static const char *_Atomic notice;

static cudaError_t open_gpu(const Device **device, Error *err) {
    cudaError_t status = gpu_open(device, err);
    if (status)
        error_add_line(err, "  To run without a GPU, start the kernel with ICUDA_DEVICE=cpu.");
    return status;
}

// A GPU that is there but cannot be used is the user's to know about, not ours to work around.
static cudaError_t open_best(const Device **device, Error *err) {
    cudaError_t status = open_gpu(device, err);
    if (status != cudaErrorNoDevice || hardware_has_gpu("/"))
        return status;
    error_clear(err);
    notice = "This machine has no NVIDIA GPU, so kernels run on the CPU device.";
    return cpu_open(device, err);
}

static cudaError_t open_choice(const char *choice, const Device **device, Error *err) {
    if (!choice || !*choice || strcmp(choice, "auto") == 0)
        return open_best(device, err);
    if (strcmp(choice, "gpu") == 0)
        return open_gpu(device, err);
    if (strcmp(choice, "cpu") == 0)
        return cpu_open(device, err);
    error_set(err, ERROR_USAGE, "ICUDA_DEVICE is \"%s\"; it must be auto, gpu or cpu", choice);
    return cudaErrorInvalidValue;
}

static void open_device(void) {
    const Device *device = opened;
    if (!device)
        open_status = open_choice(getenv("ICUDA_DEVICE"), &device, &open_error);
    opened = device;
}

const Device *device_get(Error *err) {
    pthread_once(&open_once, open_device);
    if (!opened && err)
        error_set(err, open_error.kind, "%s", open_error.message);
    return opened;
}

cudaError_t device_open_status(void) {
    pthread_once(&open_once, open_device);
    return open_status;
}

const Device *device_if_open(void) {
    return opened;
}

const char *device_take_notice(void) {
    return notice ? atomic_exchange(&notice, NULL) : NULL;
}

static void *warm(void *unused) {
    const Device *device = device_get(NULL);
    if (device)
        device->select(0); // A failure is met again, and reported, by the first real use.
    return unused;
}

void device_warm(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, warm, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void device_use(const Device *device) {
    opened = device;
}
