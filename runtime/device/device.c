#include "runtime/device/device.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "runtime/base/uplink.h"

static DeviceOpener *opener;
static pthread_once_t open_once = PTHREAD_ONCE_INIT;
static const Device *_Atomic opened;
static cudaError_t open_status;
static Error open_error;
static const char *_Atomic notice;

void device_set_opener(DeviceOpener *open) {
    opener = open;
}

static void open_device(void) {
    if (opened)
        return;
    g_assert(opener);
    const Device *device = NULL;
    const char *about_choice = NULL;
    open_status = opener(&device, &about_choice, &open_error);
    notice = about_choice;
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
    sigdelset(&all, SIGTRAP); // The driver's threads inherit this, and call cell code.
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, warm, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void device_use(const Device *device) {
    opened = device;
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
