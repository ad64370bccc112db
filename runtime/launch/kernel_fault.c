#include "runtime/launch/kernel_fault.h"

#include <inttypes.h>

#include "runtime/base/text.h"
#include "runtime/launch/registry.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/memory/slots.h"

// Farther than this from every allocation, an address outside the slots is not an overrun.
enum { NEAR_BYTES = 4096, NULL_PAGE_BYTES = 1 << 16 };

static uint64_t distance(const Allocation *allocation, uint64_t address) {
    uint64_t end = allocation->address + allocation->size;
    if (address < allocation->address)
        return allocation->address - address;
    return address < end ? 0 : address - end;
}

static void add_neighbour(Error *err, uint64_t address, const Allocation *near) {
    g_autofree char *label = allocation_label(near);
    uint64_t bytes = distance(near, address);
    if (address < near->address)
        error_add_line(err, "  The address is %" PRIu64 " byte%s before the start of %s.", bytes,
                       text_plural(bytes), label);
    else
        error_add_line(err,
                       "  The address is at byte %" PRIu64 " of %s, which has %" PRIu64 " byte%s.",
                       address - near->address, label, near->size, text_plural(near->size));
}

static void add_address(Error *err, uint64_t address) {
    const Allocation *freed = memory_find_freed(address), *near = memory_nearest(address);
    if (freed && !memory_find(address)) {
        g_autofree char *label = allocation_label(freed);
        error_add_line(err, "  The address is in %s, which was freed%s%s.", label,
                       *freed->freed_where ? " at " : "", freed->freed_where);
    } else if (near && (slots_contain(address) || distance(near, address) < NEAR_BYTES)) {
        add_neighbour(err, address, near);
    } else if (address < NULL_PAGE_BYTES) {
        error_add_line(err, "  The address comes from a null pointer.");
    } else if (!slots_contain(address)) {
        error_add_line(err, "  The address is in no allocation. A kernel can reach host memory "
                            "only if it is pinned, managed or registered.");
    }
}

static void describe(const DeviceFault *fault, Error *err) {
    g_autofree char *name = text_kernel_name(fault->symbol);
    const char *who = loaded_kernel_is_ours(name) ? "an array's initialiser" : name;
    g_autofree char *place = registry_describe_location(fault->kernel, fault->location);
    bool was_stopped = fault->error.kind == ERROR_INTERRUPT;
    if (was_stopped)
        error_set(err, ERROR_INTERRUPT, "the cell was interrupted, and %s was stopped halfway",
                  who);
    else
        error_set(err, fault->error.kind, "in %s: %s", who, fault->error.message);
    if (place)
        error_add_line(err, "  %s", place);
    if (was_stopped)
        return;
    uint3 thread = fault->thread, block = fault->block;
    error_add_line(err, "  thread (%u,%u,%u) of block (%u,%u,%u)", thread.x, thread.y, thread.z,
                   block.x, block.y, block.z);
    if (fault->address)
        add_address(err, fault->address);
}

cudaError_t kernel_fault_report(Error *err) {
    const Device *device = device_if_open();
    DeviceFault fault;
    if (!device || !device->fault || !device->fault(&fault))
        return cudaSuccess;
    if (fault.kernel)
        describe(&fault, err);
    else
        error_move(err, &fault.error);
    error_clear(&fault.error);
    return fault.status;
}
