#include "tests/unit/fake_device.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

FakeDeviceState fake_device;
static _Thread_local int current_ordinal;

static const char *error_text(cudaError_t status) {
    (void)status;
    return "a fake failure";
}

static int current(void) {
    return current_ordinal;
}

static cudaError_t select_device(int ordinal) {
    current_ordinal = ordinal;
    return cudaSuccess;
}

static cudaError_t identify(int ordinal, DeviceIdentity *identity) {
    *identity = (DeviceIdentity){.name = "Fake", .arch = 90, .memory_bytes = FAKE_DEVICE_BYTES};
    return ordinal < 2 ? cudaSuccess : cudaErrorInvalidDevice;
}

// Each attribute's value is its own number.
static cudaError_t attribute(int ordinal, enum cudaDeviceAttr which, int *value) {
    (void)ordinal;
    *value = (int)which;
    return cudaSuccess;
}

static cudaError_t synchronize(void) {
    g_atomic_int_inc(&fake_device.synchronized[current_ordinal]);
    return fake_device.sticky_error;
}

static cudaError_t memory_info(size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = FAKE_DEVICE_BYTES - fake_device.used_bytes;
    *total_bytes = FAKE_DEVICE_BYTES;
    return cudaSuccess;
}

static cudaError_t make_inaccessible(uint64_t address, size_t bytes, int placement) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement;
    void *mapped = mmap((void *)address, bytes, PROT_NONE, flags, -1, 0);
    return mapped == (void *)address ? cudaSuccess : cudaErrorAlreadyMapped;
}

static cudaError_t reserve(uint64_t *address, uint64_t bytes) { // NOLINT(*-non-const-parameter)
    return make_inaccessible(*address, bytes, MAP_FIXED_NOREPLACE);
}

static void unreserve(uint64_t address, uint64_t bytes) {
    munmap((void *)address, bytes);
}

static cudaError_t unmap(uint64_t address, size_t bytes) {
    return make_inaccessible(address, bytes, MAP_FIXED);
}

static DeviceBlock count_block(int fd, size_t bytes) {
    fake_device.used_bytes += bytes;
    fake_device.blocks++;
    return (DeviceBlock)fd;
}

static cudaError_t block_create(int ordinal, size_t bytes, DeviceBlock *block, int *fd) {
    (void)ordinal;
    if (bytes > FAKE_DEVICE_BYTES - fake_device.used_bytes)
        return cudaErrorMemoryAllocation;
    int memory = memfd_create("fake-block", 0);
    if (ftruncate(memory, (off_t)bytes) != 0)
        return cudaErrorOperatingSystem;
    fake_device.blocks_ever_created++;
    *block = count_block(memory, bytes);
    *fd = fake_device.cannot_share ? -1 : dup(memory);
    return cudaSuccess;
}

static cudaError_t block_import(int ordinal, size_t bytes, int fd, DeviceBlock *block) {
    (void)ordinal;
    if (fake_device.cannot_import)
        return cudaErrorOperatingSystem;
    *block = count_block(dup(fd), bytes);
    return cudaSuccess;
}

static cudaError_t block_release(DeviceBlock block) {
    struct stat file;
    if (fstat((int)block, &file) != 0)
        return cudaErrorInvalidValue;
    fake_device.used_bytes -= (uint64_t)file.st_size;
    fake_device.blocks--;
    close((int)block);
    return cudaSuccess;
}

static cudaError_t map(int ordinal, DeviceBlock block, uint64_t address, size_t bytes) {
    (void)ordinal;
    void *mapped =
        mmap((void *)address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, (int)block, 0);
    return mapped == MAP_FAILED || address % DEVICE_PAGE_BYTES ? cudaErrorInvalidValue
                                                               : cudaSuccess;
}

static cudaError_t host_allocate(size_t bytes, unsigned flags, uint64_t *address) {
    (void)flags;
    *address = (uintptr_t)g_malloc(bytes);
    return cudaSuccess;
}

static cudaError_t host_free(uint64_t address) {
    g_free((void *)address);
    return cudaSuccess;
}

void fake_device_install(void) {
    static const Device device = {
        .kind = "fake",
        .error_text = error_text,
        .current = current,
        .select = select_device,
        .identify = identify,
        .attribute = attribute,
        .synchronize = synchronize,
        .memory_info = memory_info,
        .reserve = reserve,
        .unreserve = unreserve,
        .block_create = block_create,
        .block_import = block_import,
        .block_release = block_release,
        .map = map,
        .unmap = unmap,
        .pinned_allocate = host_allocate,
        .pinned_free = host_free,
        .managed_allocate = host_allocate,
        .managed_free = host_free,
    };
    device_use(&device);
}
