// The bytes are one mapping that stays while kernels run, so a thread that races with a `free` can
// spoil only the heap. The addresses go round a far larger range, with a gap after each block.
#include "runtime/cpu/interpreter/device_heap.h"

#include <sys/mman.h>

#include "runtime/cpu/interpreter/backing.h"
#include "runtime/memory/holes.h"
#include "runtime/shared/numbers.h"

#define ADDRESS_BYTES (UINT64_C(1) << 38)
enum { GRAIN_BYTES = 16, GAP_BYTES = 4096 };

static struct {
    GMutex lock;
    char *bytes; // NULL until the first allocation.
    size_t size;
    GArray *holes;
    GHashTable *live; // Addresses.
    uint64_t first_address, next_address;
} heap = {.size = DEVICE_HEAP_FIRST_BYTES};

static uint64_t footprint(uint64_t bytes) {
    return round_up(MAX(bytes, 1), GRAIN_BYTES);
}

static bool open_heap(void) {
    if (!heap.first_address)
        heap.first_address = heap.next_address = regions_hidden_address(ADDRESS_BYTES);
    if (!heap.first_address)
        return false;
    void *bytes = mmap(NULL, heap.size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    heap.bytes = bytes;
    heap.holes = holes_new(heap.size);
    heap.live = g_hash_table_new(NULL, NULL);
    return true;
}

static uint64_t give_address(const char *block, uint64_t bytes, uint64_t alignment) {
    for (int wraps = 0; wraps < 2;) {
        uint64_t address = round_up(heap.next_address, alignment);
        heap.next_address = address + footprint(bytes) + GAP_BYTES;
        if (heap.next_address > heap.first_address + ADDRESS_BYTES) {
            heap.next_address = heap.first_address;
            wraps++;
        } else if (regions_add((Region){address, address + bytes, (uint64_t)block - address})) {
            return address;
        }
    }
    return 0;
}

static uint64_t allocate(uint64_t bytes, uint64_t alignment) {
    uint64_t offset;
    if ((!heap.bytes && !open_heap()) || bytes > heap.size || alignment > heap.size ||
        !holes_find(heap.holes, footprint(bytes), &offset))
        return 0;
    uint64_t address = give_address(heap.bytes + offset, bytes, alignment);
    if (address) {
        holes_take(heap.holes, offset, footprint(bytes));
        g_hash_table_add(heap.live, (void *)address);
        backing_fill_with_garbage(heap.bytes + offset, bytes);
    }
    return address;
}

uint64_t device_heap_allocate(uint64_t bytes, uint64_t alignment) {
    if (__builtin_popcountll(alignment) != 1)
        return 0;
    g_mutex_lock(&heap.lock);
    uint64_t address = allocate(bytes, alignment);
    g_mutex_unlock(&heap.lock);
    return address;
}

bool device_heap_free(uint64_t address) {
    g_mutex_lock(&heap.lock);
    Region block;
    bool was_live = heap.bytes && g_hash_table_remove(heap.live, (void *)address) &&
                    regions_remove(address, &block);
    if (was_live)
        holes_give(heap.holes, address + block.to_host - (uint64_t)heap.bytes,
                   footprint(block.end - block.begin));
    g_mutex_unlock(&heap.lock);
    return was_live;
}

bool device_heap_resize(uint64_t bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&heap.lock);
    if (heap.bytes)
        return false;
    heap.size = bytes;
    return true;
}

void device_heap_clear(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&heap.lock);
    if (!heap.bytes)
        return;
    g_autoptr(GList) addresses = g_hash_table_get_keys(heap.live);
    for (const GList *each = addresses; each; each = each->next)
        regions_remove((uint64_t)each->data, NULL);
    g_hash_table_unref(heap.live);
    g_array_unref(heap.holes);
    munmap(g_steal_pointer(&heap.bytes), heap.size);
}
