// The GPU's blocks, mappings, copies and fills.
#include "runtime/device/gpu/operations.h"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/shared/hardware.h"
#include "runtime/shared/numbers.h"

#define DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

// The driver's peer access, and its guess at a copy's context, do not reach mapped blocks.
typedef struct {
    uint64_t address, bytes;
    int ordinal;
} Mapping;

static const Device *gpu;
static struct {
    GMutex lock;
    GTree *mappings; // By address.
    // For each device, a bit for each that may touch its memory.
    uint64_t guests[DEVICE_MAX_COUNT];
} mapped;

static int compare_addresses(const void *a, const void *b, void *unused G_GNUC_UNUSED) {
    return compare_keys(a, b);
}

static cudaError_t memory_info(size_t *free_bytes, size_t *total_bytes) {
    return IN_CONTEXT(cuMemGetInfo(free_bytes, total_bytes));
}

// ICUDA_GPU_MEMORY keeps a driver from being asked for what it does badly.
static bool is_forced(const char *word) {
    const char *setting = g_getenv("ICUDA_GPU_MEMORY");
    g_auto(GStrv) words = g_strsplit(setting ? setting : "", ",", -1);
    return g_strv_contains((const char *const *)words, word);
}

static bool supports(int ordinal, CUdevice_attribute feature) {
    int value = 0;
    return !gpu->attribute(ordinal, (enum cudaDeviceAttr)feature, &value) && value;
}

// A driver that cannot map memory refuses this too.
static cudaError_t reserve(uint64_t *address, uint64_t bytes) {
    if (is_forced("plain"))
        return cudaErrorNotSupported;
    CUdeviceptr reserved = 0;
    cudaError_t status =
        IN_CONTEXT(cuMemAddressReserve(&reserved, bytes, DEVICE_PAGE_BYTES, *address, 0));
    *address = reserved;
    return status;
}

static void unreserve(uint64_t address, uint64_t bytes) {
    gpu_driver.cuMemAddressFree(address, bytes);
}

static CUmemLocation location_of(int ordinal) {
    return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = ordinal};
}

static cudaError_t create(int ordinal, size_t bytes, CUmemAllocationHandleType type,
                          CUmemGenericAllocationHandle *handle) {
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .requestedHandleTypes = type,
                                      .location = location_of(ordinal)};
    return IN_CONTEXT(cuMemCreate(handle, bytes, &properties, 0));
}

// Windows' driver may refuse to share a block that it would give otherwise.
static cudaError_t block_create(int ordinal, size_t bytes, DeviceBlock *block, int *fd) {
    CUmemGenericAllocationHandle handle = 0;
    bool is_shared =
        !is_forced("unshared") &&
        supports(ordinal, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) &&
        !create(ordinal, bytes, DESCRIPTOR, &handle);
    cudaError_t status =
        is_shared ? cudaSuccess : create(ordinal, bytes, CU_MEM_HANDLE_TYPE_NONE, &handle);
    if (status)
        return status;
    *block = handle;
    if (is_shared && !gpu_driver.cuMemExportToShareableHandle(fd, handle, DESCRIPTOR, 0))
        fcntl(*fd, F_SETFD, FD_CLOEXEC);
    else
        *fd = -1;
    return cudaSuccess;
}

static cudaError_t block_import(int ordinal, size_t bytes, int fd, DeviceBlock *block) {
    (void)ordinal; // The descriptor carries both.
    (void)bytes;
    CUmemGenericAllocationHandle handle = 0;
    cudaError_t status =
        IN_CONTEXT(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)fd, DESCRIPTOR));
    *block = handle;
    return status;
}

static cudaError_t block_release(DeviceBlock block) {
    return IN_CONTEXT(cuMemRelease(block));
}

static CUresult set_access(uint64_t address, size_t bytes, int ordinal, bool is_allowed) {
    CUmemAccessDesc access = {location_of(ordinal), is_allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                               : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    return gpu_driver.cuMemSetAccess(address, bytes, &access, 1);
}

static cudaError_t map(int ordinal, DeviceBlock block, uint64_t address, size_t bytes) {
    cudaError_t status = IN_CONTEXT(cuMemMap(address, bytes, 0, block, 0));
    if (status)
        return status;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mapped.lock);
    for (int user = 0; !status && user < gpu->count(); user++)
        if (user == ordinal || mapped.guests[ordinal] >> user & 1)
            status = (cudaError_t)set_access(address, bytes, user, true);
    if (status)
        gpu_driver.cuMemUnmap(address, bytes);
    else
        g_tree_insert(mapped.mappings, (void *)address,
                      g_memdup2(&(Mapping){address, bytes, ordinal}, sizeof(Mapping)));
    return status;
}

static cudaError_t unmap(uint64_t address, size_t bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mapped.lock);
    g_tree_remove(mapped.mappings, (void *)address);
    return IN_CONTEXT(cuMemUnmap(address, bytes));
}

static cudaError_t allow_peer(int peer, bool is_allowed) {
    int guest = gpu->current();
    cudaError_t status = gpu_enter() ? cudaSuccess : gpu_entry_failure();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mapped.lock);

    for (GTreeNode *node = g_tree_node_first(mapped.mappings); node && !status;
         node = g_tree_node_next(node)) {
        const Mapping *mapping = g_tree_node_value(node);
        if (mapping->ordinal == peer)
            status = (cudaError_t)set_access(mapping->address, mapping->bytes, guest, is_allowed);
    }
    if (!status)
        mapped.guests[peer] = (mapped.guests[peer] & ~(UINT64_C(1) << guest)) | (uint64_t)is_allowed
                                                                                    << guest;
    return status;
}

// The device whose block is mapped at `pointer`, or -1. A lone device need not know.
static int owner_of(const void *pointer) {
    if (gpu->count() == 1)
        return -1;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mapped.lock);
    GTreeNode *after = g_tree_upper_bound(mapped.mappings, pointer);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(mapped.mappings);
    const Mapping *mapping = node ? g_tree_node_value(node) : NULL;
    return mapping && (uint64_t)pointer - mapping->address < mapping->bytes ? mapping->ordinal : -1;
}

static cudaError_t plain_allocate(size_t bytes, uint64_t *address) {
    CUdeviceptr pointer = 0;
    cudaError_t status = IN_CONTEXT(cuMemAlloc(&pointer, bytes));
    *address = pointer;
    return status;
}

// In whole pages, so that check/unawaited.c can protect a small one.
static cudaError_t pinned_allocate(size_t bytes, unsigned flags, uint64_t *address) {
    void *pointer = NULL;
    cudaError_t status = IN_CONTEXT(
        cuMemHostAlloc(&pointer, MAX(bytes, round_up(bytes, (size_t)getpagesize())), flags));
    *address = (uintptr_t)pointer;
    return status;
}

static cudaError_t pinned_free(uint64_t address) {
    return IN_CONTEXT(cuMemFreeHost((void *)address));
}

static cudaError_t managed_allocate(size_t bytes, unsigned flags, uint64_t *address) {
    CUdeviceptr pointer = 0;
    cudaError_t status =
        IN_CONTEXT(cuMemAllocManaged(&pointer, bytes, flags ? flags : CU_MEM_ATTACH_GLOBAL));
    *address = pointer;
    return status;
}

static cudaError_t free_plain_or_managed(uint64_t address) {
    return IN_CONTEXT(cuMemFree(address));
}

// In the order of `stream`, but in the context of the device that has the memory.
static cudaError_t copy_on(int owner, void *to, const void *from, size_t bytes,
                           cudaStream_t stream) {
    int current = gpu->current();
    cudaError_t status = gpu->stream_synchronize(stream);
    if (status || (status = gpu->select(owner)))
        return status;
    if (!(status = gpu->copy(to, from, bytes, NULL)))
        status = gpu->stream_synchronize(NULL);
    gpu->select(current);
    return status;
}

static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    int target = owner_of(to), source = owner_of(from), owner = MAX(target, source);
    if (target >= 0 && source >= 0 && target != source)
        return IN_CONTEXT(cuMemcpyPeerAsync((CUdeviceptr)to, gpu_context(target), (CUdeviceptr)from,
                                            gpu_context(source), bytes, stream));
    if (owner >= 0 && owner != gpu->current())
        return copy_on(owner, to, from, bytes, stream);
    return IN_CONTEXT(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream));
}

static bool is_another_devices(const void *pointer) {
    int owner = owner_of(pointer);
    return owner >= 0 && owner != gpu->current();
}

// As a 3-D copy of one plane: the 2-D call may refuse a pitch that the driver did not choose.
static cudaError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width_bytes, size_t height, cudaStream_t stream) {
    if (width_bytes > to_pitch || width_bytes > from_pitch)
        return cudaErrorInvalidPitchValue;
    if (width_bytes == 0 || height == 0)
        return cudaSuccess;
    if (is_another_devices(to) || is_another_devices(from)) {
        cudaError_t status = cudaSuccess;
        for (size_t row = 0; !status && row < height; row++)
            status = copy((char *)to + row * to_pitch, (const char *)from + row * from_pitch,
                          width_bytes, stream);
        return status;
    }
    CUDA_MEMCPY3D plane = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (CUdeviceptr)from,
        .srcPitch = from_pitch,
        .srcHeight = height,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = (CUdeviceptr)to,
        .dstPitch = to_pitch,
        .dstHeight = height,
        .WidthInBytes = width_bytes,
        .Height = height,
        .Depth = 1,
    };
    return IN_CONTEXT(cuMemcpy3DAsync(&plane, stream));
}

static cudaError_t fill(void *to, int byte, size_t bytes, cudaStream_t stream) {
    return IN_CONTEXT(cuMemsetD8Async((CUdeviceptr)to, (unsigned char)byte, bytes, stream));
}

static cudaError_t fill_2d(void *to, size_t pitch, int byte, size_t width_bytes, size_t height,
                           cudaStream_t stream) {
    return IN_CONTEXT(cuMemsetD2D8Async((CUdeviceptr)to, pitch, (unsigned char)byte, width_bytes,
                                        height, stream));
}

void gpu_add_memory_operations(Device *device) {
    gpu = device;
    mapped.mappings = g_tree_new_full(compare_addresses, NULL, NULL, g_free);
    device->has_few_addresses = is_forced("narrow") || hardware_is_under_windows("/") ||
                                supports(0, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    device->allow_peer = allow_peer;
    device->memory_info = memory_info;
    device->reserve = reserve;
    device->unreserve = unreserve;
    device->plain_allocate = plain_allocate;
    device->plain_free = free_plain_or_managed;
    device->block_create = block_create;
    device->block_import = block_import;
    device->block_release = block_release;
    device->map = map;
    device->unmap = unmap;
    device->pinned_allocate = pinned_allocate;
    device->pinned_free = pinned_free;
    device->managed_allocate = managed_allocate;
    device->managed_free = free_plain_or_managed;
    device->copy = copy;
    device->copy_2d = copy_2d;
    device->fill = fill;
    device->fill_2d = fill_2d;
}
