#include "runtime/cpu/cpu.h"

#include <stdlib.h>

#include "runtime/cpu/cpu_fault.h"
#include "runtime/cpu/cpu_limits.h"
#include "runtime/cpu/cpu_model.h"
#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"
#include "runtime/cpu/interpreter/device_heap.h"
#include "runtime/device/status_words.h"

static const char *error_text(cudaError_t status) {
    const StatusWords *words = status_words(status);
    return words ? words->text : "unknown error";
}

static cudaError_t identify(int ordinal, DeviceIdentity *identity) {
    if (!cpu_device_exists(ordinal))
        return cudaErrorInvalidDevice;
    *identity = (DeviceIdentity){.name = "icuda CPU device",
                                 .uuid = {"icuda-cpu"},
                                 .arch = MODEL_ARCH,
                                 .memory_bytes = cpu_memory_bytes()};
    identity->uuid.bytes[sizeof identity->uuid.bytes - 1] = (char)ordinal;
    return cudaSuccess;
}

static cudaError_t attribute(int ordinal, enum cudaDeviceAttr which, int *value) {
    return cpu_device_exists(ordinal) ? cpu_model_attribute(ordinal, which, value)
                                      : cudaErrorInvalidDevice;
}

static cudaError_t synchronize(void) {
    return cpu_queue_wait_for_device(cpu_current_device());
}

cudaError_t cpu_open(const Device **device, Error *err) {
    static Device cpu = {
        .kind = "CPU",
        .interprets_ptx = true,
        .error_text = error_text,
        .count = cpu_device_count,
        .current = cpu_current_device,
        .select = cpu_select_device,
        .identify = identify,
        .attribute = attribute,
        .get_limit = cpu_get_limit,
        .set_limit = cpu_set_limit,
        .synchronize = synchronize,
        .fault = cpu_fault_get,
        .clear_heap = device_heap_clear,
        .recover = cpu_queue_recover,
    };
    if (!cpu_read_device_count(err))
        return cudaErrorInvalidValue;
    cpu_add_memory_operations(&cpu);
    cpu_add_copy_operations(&cpu);
    cpu_add_stream_operations(&cpu);
    cpu_add_kernel_operations(&cpu);
    cpu_add_graph_operations(&cpu);
    *device = &cpu;
    return cudaSuccess;
}
