#include "runtime/memory/capacity.h"

#include <unistd.h>

#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/ledger.h"

static uint64_t host_bytes(int pages_name) {
    return (uint64_t)sysconf(pages_name) * (uint64_t)sysconf(_SC_PAGESIZE);
}

bool capacity_is_exceeded(const Device *device, const Allocation *allocation) {
    DeviceIdentity identity;
    if (allocation->size <= DEVICE_PAGE_BYTES)
        return false;
    if (allocation->kind == ALLOCATION_PINNED)
        return allocation->size > host_bytes(_SC_PHYS_PAGES);
    uint64_t limit = device->identify(allocation->device, &identity) ? 0 : identity.memory_bytes;
    if (allocation->kind == ALLOCATION_MANAGED)
        limit += host_bytes(_SC_PHYS_PAGES);
    return allocation->size > limit;
}

void capacity_explain_refusal(const Allocation *asked, Error *err) {
    size_t free_bytes = 0, total_bytes = 0;
    if (asked->kind == ALLOCATION_PINNED) {
        free_bytes = host_bytes(_SC_AVPHYS_PAGES);
        total_bytes = host_bytes(_SC_PHYS_PAGES);
    } else {
        memory_info(&free_bytes, &total_bytes);
    }
    g_autoptr(GPtrArray) live = memory_list();
    report_out_of_memory(err, asked, free_bytes, total_bytes, live);
    if (live->len >= LEDGER_LIVE_LIMIT)
        error_add_line(err, "  At most %d allocations can be live at once.", LEDGER_LIVE_LIMIT);
}
