// The CPU device's blocks and its pinned, managed and registered memory, and how much is left.
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/cpu/cpu_capacity.h"
#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"
#include "runtime/cpu/interpreter/backing.h"

enum { TILE_BYTES = 4 << 20 };

typedef struct {
    size_t total;
    _Atomic size_t used;
} Account;

// Memory that host code can read too.
typedef struct {
    char *start;
    size_t mapped_bytes;
    Account *account; // NULL for registered memory, which is the program's own.
} HostMemory;

static struct {
    Account accounts[DEVICE_MAX_COUNT], pinned;
    _Atomic uint64_t allowed_peers[DEVICE_MAX_COUNT];
    GMutex lock;
    GHashTable *host_memories; // By start.
} books;

size_t cpu_memory_bytes(void) {
    return books.accounts[0].total;
}

static bool charge(Account *account, size_t bytes) {
    size_t used = account->used;
    while (bytes <= account->total - used)
        if (atomic_compare_exchange_weak(&account->used, &used, used + bytes))
            return true;
    return false;
}

static cudaError_t memory_info(size_t *free_bytes, size_t *total_bytes) {
    const Account *account = &books.accounts[cpu_current_device()];
    *total_bytes = account->total;
    *free_bytes = account->total - account->used;
    return cudaSuccess;
}

// Blocks

static cudaError_t reserve(uint64_t *address, uint64_t bytes) {
    void *range = mmap((void *)*address, bytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *address = (uint64_t)range;
    return range == MAP_FAILED ? cudaErrorMemoryAllocation : cudaSuccess;
}

static void unreserve(uint64_t address, uint64_t bytes) {
    munmap((void *)address, bytes);
}

static cudaError_t block_import(int ordinal, size_t bytes, int fd, DeviceBlock *block) {
    if (!charge(&books.accounts[ordinal], bytes))
        return cudaErrorMemoryAllocation;
    *block = (DeviceBlock)backing_open(ordinal, bytes, fd);
    if (*block)
        return cudaSuccess;
    books.accounts[ordinal].used -= bytes;
    return cudaErrorMemoryAllocation;
}

static cudaError_t block_create(int ordinal, size_t bytes, DeviceBlock *block, int *fd) {
    if ((*fd = backing_file(bytes)) < 0)
        return cudaErrorMemoryAllocation;
    cudaError_t status = block_import(ordinal, bytes, *fd, block);
    if (status)
        close(*fd);
    return status;
}

static void close_block(void *block) {
    backing_close(block);
}

static cudaError_t block_release(DeviceBlock handle) {
    Backing *block = (Backing *)handle;
    books.accounts[backing_ordinal(block)].used -= backing_bytes(block);
    cpu_queue_release_later(close_block, block);
    return cudaSuccess;
}

static cudaError_t map(int ordinal G_GNUC_UNUSED, DeviceBlock block, uint64_t address,
                       size_t bytes) {
    backing_place((Backing *)block, address, bytes);
    return cudaSuccess;
}

static cudaError_t unmap(uint64_t address, size_t bytes) {
    backing_place(NULL, address, bytes);
    return cudaSuccess;
}

static cudaError_t allow_peer(int peer, bool is_allowed) {
    _Atomic uint64_t *peers = &books.allowed_peers[cpu_current_device()];
    if (is_allowed)
        *peers |= UINT64_C(1) << peer;
    else
        *peers &= ~(UINT64_C(1) << peer);
    return cudaSuccess;
}

uint64_t cpu_barred_devices(int ordinal) {
    uint64_t all = UINT64_MAX >> (DEVICE_MAX_COUNT - cpu_device_count());
    return all & ~books.allowed_peers[ordinal] & ~(UINT64_C(1) << ordinal);
}

// Host memory

// A file of TILE_BYTES of garbage, or -1.
static int garbage_tile(void) {
    static int tile = -1;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&books.lock);
    if (tile >= 0)
        return tile;
    g_autofree char *garbage = g_malloc(TILE_BYTES);
    backing_fill_with_garbage(garbage, TILE_BYTES);
    tile = memfd_create("icuda-garbage", MFD_CLOEXEC);
    if (tile >= 0 && write(tile, garbage, TILE_BYTES) != TILE_BYTES) {
        close(tile);
        tile = -1;
    }
    return tile;
}

static void settle(uint64_t address, size_t bytes, bool overwrites) {
    backing_reach(address, bytes, overwrites);
}

// Host code touches these pages unseen, so whole tiles are private views of one file of garbage,
// which take no memory until they are written.
static bool spoil(char *start, size_t bytes) {
    for (; bytes >= TILE_BYTES; start += TILE_BYTES, bytes -= TILE_BYTES)
        if (mmap(start, TILE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, garbage_tile(),
                 0) == MAP_FAILED)
            return false;
    backing_fill_with_garbage(start, bytes);
    return true;
}

static bool add_host_memory(HostMemory memory, size_t bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&books.lock);
    if (!regions_add((Region){(uint64_t)memory.start, (uint64_t)memory.start + bytes, 0}))
        return false;
    g_hash_table_insert(books.host_memories, memory.start, g_memdup2(&memory, sizeof memory));
    return true;
}

// NULL unless memory of that sort starts there.
static HostMemory *take_host_memory(void *start, bool is_registered) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&books.lock);
    HostMemory *memory = g_hash_table_lookup(books.host_memories, start);
    if (!memory || is_registered != !memory->account)
        return NULL;
    g_hash_table_remove(books.host_memories, start);
    regions_remove((uint64_t)start, NULL);
    return memory;
}

// A spare page keeps an overrun from landing in the next allocation.
static cudaError_t allocate_on_host(Account *account, size_t bytes, uint64_t *address) {
    size_t mapped_bytes = bytes + (size_t)sysconf(_SC_PAGESIZE);
    if (!charge(account, mapped_bytes))
        return cudaErrorMemoryAllocation;
    char *start =
        mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *address = (uint64_t)start;
    if (start != MAP_FAILED && spoil(start, bytes) &&
        add_host_memory((HostMemory){start, mapped_bytes, account}, bytes))
        return cudaSuccess;
    if (start != MAP_FAILED)
        munmap(start, mapped_bytes);
    account->used -= mapped_bytes;
    return cudaErrorMemoryAllocation;
}

static void unmap_host_memory(void *pointer) {
    g_autofree HostMemory *memory = pointer;
    munmap(memory->start, memory->mapped_bytes);
}

static cudaError_t free_on_host(uint64_t address) {
    HostMemory *memory = take_host_memory((void *)address, false);
    if (!memory)
        return cudaErrorInvalidValue;
    memory->account->used -= memory->mapped_bytes;
    cpu_queue_release_later(unmap_host_memory, memory);
    return cudaSuccess;
}

static cudaError_t pinned_allocate(size_t bytes, unsigned flags, uint64_t *address) {
    unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    return flags & ~known ? cudaErrorInvalidValue : allocate_on_host(&books.pinned, bytes, address);
}

static cudaError_t managed_allocate(size_t bytes, unsigned flags, uint64_t *address) {
    return flags > cudaMemAttachHost
               ? cudaErrorInvalidValue
               : allocate_on_host(&books.accounts[cpu_current_device()], bytes, address);
}

// Kernels will write there unguarded. Before Linux 5.14 only its presence can be asked about.
static bool is_writable(uint64_t address, size_t bytes) {
    size_t lead = address % (size_t)sysconf(_SC_PAGESIZE);
    void *pages = (void *)(address - lead);
    if (bytes > PTRDIFF_MAX || msync(pages, lead + bytes, MS_ASYNC) != 0)
        return false;
    bool can_ask = madvise(NULL, 0, MADV_POPULATE_WRITE) == 0;
    return !can_ask || madvise(pages, lead + bytes, MADV_POPULATE_WRITE) == 0;
}

static cudaError_t host_register(void *start, size_t bytes, unsigned flags) {
    if (flags & ~(unsigned)(cudaHostRegisterPortable | cudaHostRegisterMapped))
        return cudaErrorNotSupported;
    if (!bytes || !is_writable((uint64_t)start, bytes))
        return cudaErrorInvalidValue;
    return add_host_memory((HostMemory){.start = start}, bytes)
               ? cudaSuccess
               : cudaErrorHostMemoryAlreadyRegistered;
}

// The program is about to free it.
static cudaError_t host_unregister(void *start) {
    for (int ordinal = 0; ordinal < cpu_device_count(); ordinal++)
        cpu_queue_wait_for_device(ordinal);
    g_autofree HostMemory *memory = take_host_memory(start, true);
    return memory ? cudaSuccess : cudaErrorHostMemoryNotRegistered;
}

static bool host_is_mapped(const void *pointer) {
    Region region;
    return regions_find((uint64_t)pointer, &region) && !region.to_host;
}

// The devices share half of the machine's memory, and a quarter can be pinned. The rest is for
// host code and the compilers.
void cpu_add_memory_operations(Device *device) {
    size_t capacity = cpu_capacity_bytes("/");
    size_t pages = capacity / 2 / (size_t)cpu_device_count() / DEVICE_PAGE_BYTES;
    for (int ordinal = 0; ordinal < cpu_device_count(); ordinal++)
        books.accounts[ordinal].total = pages * DEVICE_PAGE_BYTES;
    books.pinned.total = capacity / 4;
    books.host_memories = g_hash_table_new(NULL, NULL);

    device->memory_info = memory_info;
    device->reserve = reserve;
    device->unreserve = unreserve;
    device->block_create = block_create;
    device->block_import = block_import;
    device->block_release = block_release;
    device->map = map;
    device->unmap = unmap;
    device->allow_peer = allow_peer;
    device->spoil = backing_spoil;
    device->settle = settle;
    device->pinned_allocate = pinned_allocate;
    device->pinned_free = free_on_host;
    device->managed_allocate = managed_allocate;
    device->managed_free = free_on_host;
    device->host_register = host_register;
    device->host_unregister = host_unregister;
    device->host_is_mapped = host_is_mapped;
}
