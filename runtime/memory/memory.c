#include "runtime/memory/memory.h"

#include <stdatomic.h>
#include <unistd.h>

#include "runtime/base/uplink.h"
#include "runtime/device/device.h"
#include "runtime/memory/ledger_index.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/red_zones.h"
#include "runtime/memory/report.h"
#include "runtime/memory/reservation.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/channel.h"

// Capacity. How much memory the machine has for each kind of allocation.

static uint64_t host_bytes(int pages_name) {
    return (uint64_t)sysconf(pages_name) * (uint64_t)sysconf(_SC_PAGESIZE);
}

// Whether `allocation` is more than the machine has at all, which a driver can be slow to notice.
static bool capacity_is_exceeded(const Device *device, const Allocation *allocation) {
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

// Sets the OutOfMemory for an allocation that found no room.
static void capacity_explain_refusal(const Allocation *asked, Error *err) {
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

// The allocator

// The lock is never held over a wait for the device or for the kernel process.
static struct {
    GMutex lock;
    LedgerIndex *index;
    Pool *pool;
    Ledger *ledger;
    _Atomic uint64_t free_count, protected_serial;
    _Atomic uint64_t default_pool_bytes[DEVICE_MAX_COUNT];
    const Allocation *_Atomic spared;
    bool (*_Atomic reclaim)(void);
    bool has_keeper;
    bool unrestored; // The catalog has allocations that this process has not mapped.
} memory;

static void start(Ledger *ledger, bool has_keeper) {
    memory.index = ledger_index_new(ledger);
    memory.pool = pool_new(ledger, has_keeper);
    memory.ledger = ledger;
    memory.has_keeper = has_keeper;
}

static void lock(void) {
    g_mutex_lock(&memory.lock);
    if (!memory.index)
        start(g_new0(Ledger, 1), false);
}

static void unlock(void) {
    g_mutex_unlock(&memory.lock);
}

Choices *memory_choices(void) {
    lock();
    Choices *choices = &memory.ledger->choices;
    unlock();
    return choices;
}

static void count_for_pool(const Allocation *allocation, bool is_live) {
    if (allocation->is_of_default_pool)
        memory.default_pool_bytes[allocation->device] +=
            is_live ? allocation->size : -allocation->size;
}

uint64_t memory_default_pool_bytes(int ordinal) {
    return memory.default_pool_bytes[ordinal];
}

static bool inherit_blocks(int socket) {
    for (;;) {
        int fd = -1;
        json_auto_t *note = channel_receive(socket, &fd);
        g_auto(Store) store = {0};
        Error unread = {0};
        Ask ask;
        bool is_read = ask_unpack(note, &ask, &store, &unread);
        error_clear(&unread);
        if (!is_read || ask.kind != ASK_KEEP_BLOCK)
            return is_read;
        if (fd >= 0)
            pool_inherit(memory.pool, ask.block, fd);
    }
}

bool memory_adopt(int socket) {
    ledger_raise_descriptor_limit();
    int fd = -1;
    json_decref(channel_receive(socket, &fd));
    if (fd < 0)
        return false;
    Ledger *ledger = ledger_map(fd);
    close(fd);
    if (!ledger)
        return false;
    reservation_inherit(ledger->range);
    start(ledger, true);
    memory.unrestored = ledger_index_nearest(memory.index, slot_range.base) != NULL;
    return inherit_blocks(socket);
}

static void report_lost(const Allocation *record, const char *reason, Error *lost) {
    g_autofree char *label = allocation_label(record);
    if (!lost->kind)
        error_set(lost, ERROR_LOST_VALUE, "device memory was lost with the last worker");
    error_add_line(lost, "  %s: %s", label, reason);
}

static bool restore_all(Error *err) {
    Error lost = {0};
    const Device *device = device_get(&lost);
    g_autoptr(GPtrArray) live = ledger_index_list(memory.index);
    // Without a device nothing is dropped: the worker after this one may be able to open it.
    for (unsigned i = 0; device && i < live->len; i++) {
        cudaError_t status = pool_restore(memory.pool, device, live->pdata[i]);
        if (status) {
            report_lost(live->pdata[i], device->error_text(status), &lost);
            ledger_index_drop(memory.index, live->pdata[i]);
        } else {
            red_zones_add(live->pdata[i]);
            count_for_pool(live->pdata[i], true);
        }
    }
    if (device)
        pool_trim(memory.pool, device);
    return lost.kind ? error_move(err, &lost) : true;
}

bool memory_restore(Error *err) {
    lock();
    bool ok = !memory.unrestored || restore_all(err);
    memory.unrestored = false;
    unlock();
    return ok;
}

// Returns spare blocks to the device. False if there was nothing to return.
static bool give_back_spares(const Device *device) {
    lock();
    bool released = pool_trim(memory.pool, device);
    unlock();
    if (released && memory.has_keeper)
        uplink_try(&(Ask){.kind = ASK_AWAIT_BLOCKS}, NULL);
    return released;
}

cudaError_t memory_info(size_t *free_bytes, size_t *total_bytes) {
    const Device *device = device_get(NULL);
    if (!device)
        return device_open_status();
    give_back_spares(device);
    return device->memory_info(free_bytes, total_bytes);
}

static cudaError_t obtain(const Device *device, Allocation *allocation, unsigned flags) {
    // The driver lays these side by side, and a check must be able to tell an overrun of one from
    // an access to the next.
    enum { GAP_BYTES = 256 };
    size_t bytes = MAX(allocation->size + GAP_BYTES, allocation->size);
    if (allocation->kind == ALLOCATION_PINNED)
        return device->pinned_allocate(bytes, flags, &allocation->address);
    if (allocation->kind == ALLOCATION_MANAGED)
        return device->managed_allocate(bytes, flags, &allocation->address);
    if (allocation->kind == ALLOCATION_POOLED)
        return cudaSuccess;
    Allocation placed = *allocation;
    cudaError_t status = pool_place(memory.pool, device, &placed);
    if (!status)
        *allocation = placed;
    if (status != cudaErrorNotSupported)
        return status;
    allocation->is_unshared = true;
    return device->plain_allocate ? device->plain_allocate(bytes, &allocation->address)
                                  : cudaErrorMemoryAllocation;
}

static cudaError_t try_allocate(const Device *device, Allocation *allocation, unsigned flags) {
    lock();
    cudaError_t status = ledger_index_is_full(memory.index) ? cudaErrorMemoryAllocation
                                                            : obtain(device, allocation, flags);
    if (!status) {
        ledger_index_add(memory.index, allocation);
        red_zones_add(ledger_index_find(memory.index, allocation->address));
        count_for_pool(allocation, true);
    }
    unlock();
    return status;
}

static cudaError_t find_room(const Device *device, Allocation *allocation, unsigned flags) {
    if (allocation->kind != ALLOCATION_POOLED && capacity_is_exceeded(device, allocation))
        return cudaErrorMemoryAllocation;
    cudaError_t status = try_allocate(device, allocation, flags);
    if (status == cudaErrorMemoryAllocation && give_back_spares(device))
        status = try_allocate(device, allocation, flags);
    return status;
}

void memory_set_reclaimer(bool (*reclaim)(void)) {
    memory.reclaim = reclaim;
}

static Allocation describe_request(const MemoryRequest *request, int ordinal) {
    Allocation allocation = {
        .kind = request->kind,
        .is_lasting = request->is_lasting,
        .is_unowned = request->is_unowned,
        .is_of_default_pool = request->is_of_default_pool,
        .device = ordinal,
        .address = request->address,
        .size = request->size,
        .pitch = request->pitch,
        .site = request->site,
    };
    g_autofree char *where =
        request->kind == ALLOCATION_INTERNAL ? NULL : running_describe(request->site);
    g_strlcpy(allocation.where, where ? where : "", sizeof allocation.where);
    g_strlcpy(allocation.name, request->name ? request->name : "", sizeof allocation.name);
    if (request->layout)
        allocation.layout = *request->layout;
    return allocation;
}

// Once for each notebook, at its first array that a crash would take.
static void warn_if_mortal(const Allocation *allocation) {
    if (!memory.has_keeper || allocation->kind >= ALLOCATION_INTERNAL)
        return;
    lock();
    bool is_news =
        (allocation->is_unshared || slot_range.is_transient) && !memory.ledger->has_warned;
    memory.ledger->has_warned |= is_news;
    unlock();
    if (is_news)
        report_mortal(allocation);
}

cudaError_t memory_allocate(const MemoryRequest *request, uint64_t *address, Error *err) {
    const Device *device = device_get(err);
    if (!device)
        return device_open_status();
    Allocation allocation = describe_request(request, device->current());
    cudaError_t status = find_room(device, &allocation, request->flags);
    if (status == cudaErrorMemoryAllocation && request->kind != ALLOCATION_INTERNAL &&
        memory.reclaim && memory.reclaim())
        status = find_room(device, &allocation, request->flags);
    if (status == cudaErrorMemoryAllocation)
        capacity_explain_refusal(&allocation, err);
    else if (status)
        error_set(err, ERROR_CUDA, "cannot allocate memory: %s", device->error_text(status));
    else
        pointer_names_note(allocation.where, allocation.address);
    if (!status)
        warn_if_mortal(&allocation);
    *address = status ? 0 : allocation.address;
    return status;
}

// cudaErrorInvalidValue if another thread has freed it first.
static cudaError_t release(const Device *device, uint64_t address, const char *where) {
    lock();
    Allocation *record = ledger_index_find(memory.index, address);
    Allocation freed = record ? *record : (Allocation){0};
    count_for_pool(&freed, false);
    if (freed.block) {
        ledger_index_retire(memory.index, record, where);
        pool_remove(memory.pool, device, &freed);
    } else if (record) {
        ledger_index_drop(memory.index, record); // Anything may get this address next.
    }
    unlock();
    if (freed.kind == ALLOCATION_PINNED)
        return device->pinned_free(address);
    if (freed.kind == ALLOCATION_MANAGED)
        return device->managed_free(address);
    if (freed.is_unshared && !freed.block)
        return device->plain_free(address);
    return record ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t memory_free(uint64_t address, Site site, Error *err) {
    const Allocation *record = memory_find(address);
    if (!record || record->address != address) {
        report_bad_free(err, address, record ? record : memory_find_freed(address));
        return cudaErrorInvalidValue;
    }
    if (record->serial <= memory.protected_serial && record->kind != ALLOCATION_INTERNAL) {
        atomic_compare_exchange_strong(&memory.spared, &(const Allocation *){NULL}, record);
        return cudaSuccess;
    }
    const Device *device = device_get(err);
    if (!device)
        return device_open_status();
    g_autofree char *where = record->kind == ALLOCATION_INTERNAL ? NULL : running_describe(site);
    AllocationKind kind = record->kind;
    cudaError_t status = kind == ALLOCATION_POOLED ? cudaSuccess : device_wait_for(record->device);
    if (!status) {
        red_zones_remove(record);
        status = release(device, address, where ? where : "");
        memory.free_count += kind != ALLOCATION_INTERNAL;
    }
    if (status)
        error_set(err, ERROR_CUDA, "cannot free memory: %s", device->error_text(status));
    return status;
}

cudaError_t memory_disown(const Allocation *allocation, Site site, Error *err) {
    if (!allocation->loans)
        return memory_free(allocation->address, site, err);
    lock();
    ledger_index_find(memory.index, allocation->address)->is_unowned = true;
    unlock();
    return cudaSuccess;
}

unsigned memory_count_loans(const Allocation *allocation, int change) {
    lock();
    unsigned count = ledger_index_find(memory.index, allocation->address)->loans +=
        (unsigned)change;
    unlock();
    return count;
}

const Allocation *memory_protect(uint64_t serial) {
    memory.protected_serial = serial;
    return atomic_exchange(&memory.spared, NULL);
}

void memory_note_foreign_free(void) {
    memory.free_count++;
}

uint64_t memory_free_count(void) {
    return memory.free_count;
}

bool memory_set_layout(uint64_t address, const ArrayLayout *layout) {
    lock();
    Allocation *record = ledger_index_find(memory.index, address);
    bool found = record && record->address == address;
    if (found)
        record->layout = *layout;
    unlock();
    return found;
}

void memory_set_version(const Allocation *allocation, uint32_t version) {
    lock();
    Allocation *record = ledger_index_find(memory.index, allocation->address);
    if (record)
        record->version = version;
    unlock();
}

static const Allocation *look_up(Allocation *(*find)(const LedgerIndex *, uint64_t),
                                 uint64_t address) {
    lock();
    const Allocation *record = find(memory.index, address);
    unlock();
    return record;
}

const Allocation *memory_find(uint64_t address) {
    return look_up(ledger_index_find, address);
}

const Allocation *memory_find_freed(uint64_t address) {
    return look_up(ledger_index_find_freed, address);
}

const Allocation *memory_nearest(uint64_t address) {
    return look_up(ledger_index_nearest, address);
}

GPtrArray *memory_list(void) {
    lock();
    GPtrArray *list = ledger_index_list(memory.index);
    unlock();
    return list;
}

uint64_t memory_last_serial(void) {
    lock();
    uint64_t serial = memory.ledger->last_serial;
    unlock();
    return serial;
}

// Workspace

uint64_t memory_allocate_own(uint64_t bytes) {
    Error ignored = {0};
    uint64_t address = 0;
    memory_allocate(&(MemoryRequest){.kind = ALLOCATION_INTERNAL, .size = bytes}, &address,
                    &ignored);
    error_clear(&ignored);
    return address;
}

void memory_free_quietly(uint64_t address) {
    Error ignored = {0};
    if (address)
        memory_free(address, 0, &ignored);
    error_clear(&ignored);
}
