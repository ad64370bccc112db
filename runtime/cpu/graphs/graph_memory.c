#include "runtime/cpu/graphs/graph_memory.h"

#include <stdlib.h>

#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"
#include "runtime/cpu/interpreter/backing.h"

enum { ALIGNMENT_BYTES = 256 };

typedef struct {
    void *bytes;
    size_t size;
    unsigned references; // Being allocated is one.
    bool is_allocated;
} Memory;

typedef struct {
    Work work;
    void *address;
    size_t size;
} MemoryWork;

static struct {
    GMutex lock;
    GHashTable *by_address;
} known;

static Memory *find(void *address) {
    return known.by_address ? g_hash_table_lookup(known.by_address, address) : NULL;
}

cudaError_t graph_memory_create(size_t bytes, void **address) {
    Memory memory = {.size = bytes, .references = 1};
    if (!bytes)
        return cudaErrorInvalidValue;
    uint64_t begin = bytes <= cpu_memory_bytes() ? regions_hidden_address(bytes) : 0;
    if (!begin || posix_memalign(&memory.bytes, ALIGNMENT_BYTES, bytes))
        return cudaErrorMemoryAllocation;
    regions_add((Region){begin, begin + bytes, (uint64_t)memory.bytes - begin});
    *address = (void *)begin;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    if (!known.by_address)
        known.by_address = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_insert(known.by_address, *address, g_memdup2(&memory, sizeof memory));
    return cudaSuccess;
}

cudaError_t graph_memory_ref(void *address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    Memory *memory = find(address);
    if (!memory)
        return cudaErrorInvalidValue;
    memory->references++;
    return cudaSuccess;
}

void graph_memory_unref(void *address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    Memory *memory = find(address);
    g_assert(memory);
    if (--memory->references)
        return;
    regions_remove((uint64_t)address, NULL);
    cpu_queue_release_later(free, memory->bytes);
    g_hash_table_remove(known.by_address, address);
}

bool graph_memory_is_allocated(void *address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    const Memory *memory = find(address);
    return memory && memory->is_allocated;
}

static void spoil(Work *work) {
    const MemoryWork *memory = (MemoryWork *)work;
    backing_fill_with_garbage(memory->address, memory->size);
}

cudaError_t graph_memory_allocate(void *address, cudaStream_t stream) {
    g_mutex_lock(&known.lock);
    Memory *memory = find(address);
    g_assert(memory);
    memory->references += !memory->is_allocated;
    memory->is_allocated = true;
    MemoryWork work = {{.run = spoil}, memory->bytes, memory->size};
    g_mutex_unlock(&known.lock);
    return cpu_queue_submit(stream, g_memdup2(&work, sizeof work), NULL);
}

static void drop(Work *work) {
    graph_memory_unref(((MemoryWork *)work)->address);
}

static bool end_allocation(void *address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    Memory *memory = find(address);
    if (!memory || !memory->is_allocated)
        return false;
    memory->is_allocated = false;
    return true;
}

cudaError_t graph_memory_free(void *address, cudaStream_t stream) {
    if (!end_allocation(address))
        return cudaErrorInvalidValue;
    MemoryWork work = {{.run = drop, .survives_fault = true}, .address = address};
    cudaError_t status = cpu_queue_submit(stream, g_memdup2(&work, sizeof work), NULL);
    if (status)
        graph_memory_unref(address);
    return status;
}
