#include "runtime/arrays/access.h"

#include <cuda_runtime_api.h>
#include <inttypes.h>
#include <string.h>

#include "runtime/api/api.h"
#include "runtime/device/device.h"
#include "runtime/launch/kernel_fault.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/text.h"

bool access_is_on_device(uint64_t address) {
    if (slots_contain(address))
        return true;
    const Allocation *allocation = memory_find(address);
    return allocation && allocation->kind != ALLOCATION_PINNED;
}

bool access_check(int status, const char *doing, Error *err) {
    if (status && kernel_fault_report(err))
        return false;
    return status == cudaSuccess || error_set(err, ERROR_CUDA, "%s failed: %s", doing,
                                              device_if_open()->error_text((cudaError_t)status));
}

bool access_wait(int ordinal, Error *err) {
    const Device *device = device_get(err);
    if (!device)
        return false;
    int previous = device->current();
    if (ordinal != previous && !access_check(device->select(ordinal), "choosing a device", err))
        return false;
    // Through the runtime API, which knows the launch to blame for a fault.
    uint64_t mark = api_error_mark();
    cudaError_t status = cudaDeviceSynchronize();
    if (ordinal != previous)
        device->select(previous);
    return api_take_error(mark, err) && access_check(status, "waiting for the device", err);
}

static const Allocation *find_readable(uint64_t address, size_t size, Error *err) {
    const Allocation *live = memory_find(address);
    if (live && size <= live->address + live->size - address)
        return live;
    const Allocation *known = live ? live : memory_find_freed(address);
    g_autofree char *label = known ? allocation_label(known) : NULL;
    if (live)
        error_set(err, ERROR_INVALID_ACCESS, "a value of %zu byte%s runs past the end of %s", size,
                  text_plural(size), label);
    else if (known)
        error_set(err, ERROR_INVALID_ACCESS, "this value lies in %s, which was freed%s%s", label,
                  known->freed_where[0] ? " at " : "", known->freed_where);
    else
        error_set(err, ERROR_INVALID_ACCESS,
                  "this value lies at 0x%" PRIx64 ", outside every device allocation", address);
    return NULL;
}

const char *access_reach(uint64_t address, size_t size) {
    const Device *device = device_if_open();
    return device && device->reach ? device->reach(address, size) : NULL;
}

static _Atomic uint64_t bytes_to_host;

uint64_t access_bytes_to_host(void) {
    return bytes_to_host;
}

int access_copy_to_host(void *to, uint64_t address, size_t size) {
    bytes_to_host += size;
    return device_copy_now(to, (const void *)address, size, NULL);
}

bool access_read(void *to, uint64_t address, size_t size, Error *err) {
    if (!access_is_on_device(address)) {
        memcpy(to, (const void *)(uintptr_t)address, size);
        return true;
    }
    const Allocation *allocation = find_readable(address, size, err);
    if (!allocation || !device_get(err))
        return false;
    g_auto(DeviceVisit) visit = device_visit(allocation->device);
    return access_check(visit.status ? (int)visit.status : access_copy_to_host(to, address, size),
                        "reading device memory", err);
}

bool access_fetch(void *to, uint64_t address, size_t size, Error *err) {
    const Allocation *allocation = access_is_on_device(address) ? memory_find(address) : NULL;
    return (!allocation || access_wait(allocation->device, err)) &&
           access_read(to, address, size, err);
}
