#include "runtime/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/cpu_fault.h"
#include "runtime/cpu/cpu_limits.h"
#include "runtime/cpu/cpu_model.h"
#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"
#include "runtime/cpu/interpreter/device_heap.h"
#include "runtime/device/status_words.h"

static int device_count;
static _Thread_local int current_ordinal;

int cpu_device_count(void) {
    return device_count;
}

int cpu_current_device(void) {
    return current_ordinal;
}

static const char *error_text(cudaError_t status) {
    const StatusWords *words = status_words(status);
    return words ? words->text : "unknown error";
}

static bool exists(int ordinal) {
    return ordinal >= 0 && ordinal < device_count;
}

static cudaError_t select_device(int ordinal) {
    if (!exists(ordinal))
        return cudaErrorInvalidDevice;
    current_ordinal = ordinal;
    return cudaSuccess;
}

static cudaError_t identify(int ordinal, DeviceIdentity *identity) {
    if (!exists(ordinal))
        return cudaErrorInvalidDevice;
    *identity = (DeviceIdentity){.name = "icuda CPU device",
                                 .uuid = {"icuda-cpu"},
                                 .arch = MODEL_ARCH,
                                 .memory_bytes = cpu_memory_bytes()};
    identity->uuid.bytes[sizeof identity->uuid.bytes - 1] = (char)ordinal;
    return cudaSuccess;
}

static cudaError_t attribute(int ordinal, enum cudaDeviceAttr which, int *value) {
    return exists(ordinal) ? cpu_model_attribute(ordinal, which, value) : cudaErrorInvalidDevice;
}

static cudaError_t synchronize(void) {
    return cpu_queue_wait_for_device(current_ordinal);
}

static bool read_device_count(Error *err) {
    const char *text = getenv("ICUDA_CPU_DEVICES");
    guint64 count = 1;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 1, DEVICE_MAX_COUNT, &count, NULL))
        return error_set(err, ERROR_USAGE,
                         "ICUDA_CPU_DEVICES is \"%s\"; it must be a number from 1 to %d", text,
                         DEVICE_MAX_COUNT);
    device_count = (int)count;
    return true;
}

cudaError_t cpu_open(const Device **device, Error *err) {
    static Device cpu = {
        .kind = "CPU",
        .interprets_ptx = true,
        .error_text = error_text,
        .count = cpu_device_count,
        .current = cpu_current_device,
        .select = select_device,
        .identify = identify,
        .attribute = attribute,
        .get_limit = cpu_get_limit,
        .set_limit = cpu_set_limit,
        .synchronize = synchronize,
        .fault = cpu_fault_get,
        .clear_heap = device_heap_clear,
        .recover = cpu_queue_recover,
    };
    if (!read_device_count(err))
        return cudaErrorInvalidValue;
    cpu_add_memory_operations(&cpu);
    cpu_add_copy_operations(&cpu);
    cpu_add_stream_operations(&cpu);
    cpu_add_kernel_operations(&cpu);
    *device = &cpu;
    return cudaSuccess;
}
