// Addresses, blocks, copies and fills.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/driver/played.h"

#ifdef SANITIZED // ASan has the low addresses.
#define SPACE_START UINT64_C(0x110000000000)
#else
#define SPACE_START UINT64_C(0x200000000)
#endif

typedef struct {
    DeviceBlock block;
    int fd;
    bool is_exportable;
} Block;

static bool take(uint64_t address, size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *given = mmap((void *)address, bytes, PROT_NONE, flags, -1, 0);
    if (given != MAP_FAILED && given != (void *)address)
        munmap(given, bytes);
    return given == (void *)address;
}

static uint64_t find_anywhere(size_t bytes) {
    size_t padded = bytes + DEVICE_PAGE_BYTES;
    void *found = mmap(NULL, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    munmap(found, padded);
    return ((uint64_t)found + DEVICE_PAGE_BYTES - 1) / DEVICE_PAGE_BYTES * DEVICE_PAGE_BYTES;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment G_GNUC_UNUSED,
                             CUdeviceptr hint, unsigned long long flags G_GNUC_UNUSED) {
    uint64_t space = UINT64_C(1) << played_setting("PLAY_ADDRESS_BITS", 47);
    uint64_t largest = played_setting("PLAY_LARGEST_RANGE", space);
    if (bytes >= space)
        g_error("a real driver would never return from reserving %zu bytes", bytes);
    if (bytes > largest)
        return largest ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_NOT_SUPPORTED;
    if (played_setting("PLAY_IGNORES_HINTS", 0))
        return take(*address = find_anywhere(bytes), bytes) ? CUDA_SUCCESS
                                                            : CUDA_ERROR_OUT_OF_MEMORY;
    if (hint - SPACE_START <= space - bytes && take(*address = hint, bytes))
        return CUDA_SUCCESS;
    for (*address = SPACE_START; *address - SPACE_START <= space - bytes; *address += bytes)
        if (take(*address, bytes))
            return CUDA_SUCCESS;
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
    return munmap((void *)address, bytes) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    return ON_CPU(memory_info(free_bytes, total_bytes));
}

// Blocks

static CUresult keep(CUresult status, const Block *block, CUmemGenericAllocationHandle *handle) {
    if (!status)
        *handle = (uintptr_t)g_memdup2(block, sizeof *block);
    return status;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties,
                     unsigned long long flags G_GNUC_UNUSED) {
    Block block = {.is_exportable = properties->requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE};
    if (block.is_exportable && bytes > played_setting("PLAY_LARGEST_SHARED", SIZE_MAX))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return keep(ON_CPU(block_create(0, bytes, &block.block, &block.fd)), &block, handle);
}

CUresult cuMemExportToShareableHandle(void *fd, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type G_GNUC_UNUSED,
                                      unsigned long long flags G_GNUC_UNUSED) {
    const Block *block = (Block *)handle;
    if (!block->is_exportable)
        return CUDA_ERROR_INVALID_VALUE;
    *(int *)fd = dup(block->fd);
    return CUDA_SUCCESS;
}

// The file has a little more than the block.
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *fd,
                                        CUmemAllocationHandleType type G_GNUC_UNUSED) {
    struct stat file;
    if (fstat((int)(intptr_t)fd, &file) != 0)
        return CUDA_ERROR_INVALID_VALUE;
    size_t bytes = (size_t)file.st_size / DEVICE_PAGE_BYTES * DEVICE_PAGE_BYTES;
    Block block = {.fd = -1};
    return keep(ON_CPU(block_import(0, bytes, (int)(intptr_t)fd, &block.block)), &block, handle);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    g_autofree Block *block = (Block *)handle;
    if (block->fd >= 0)
        close(block->fd);
    return ON_CPU(block_release(block->block));
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset G_GNUC_UNUSED,
                  CUmemGenericAllocationHandle handle, unsigned long long flags G_GNUC_UNUSED) {
    if (msync((void *)address, bytes, MS_ASYNC) != 0) // It is not reserved.
        return CUDA_ERROR_INVALID_VALUE;
    return ON_CPU(map(0, ((Block *)handle)->block, address, bytes));
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    return ON_CPU(unmap(address, bytes));
}

CUresult cuMemSetAccess(CUdeviceptr address G_GNUC_UNUSED, size_t bytes G_GNUC_UNUSED,
                        const CUmemAccessDesc *access G_GNUC_UNUSED, size_t count G_GNUC_UNUSED) {
    return CUDA_SUCCESS;
}

// Whole allocations

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    void *held = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (held == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = IN_WORKER(regions_hidden_address)(bytes);
    IN_WORKER(regions_add)((Region){*address, *address + bytes, (uint64_t)held - *address});
    return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    return ON_CPU(managed_allocate(bytes, flags, (uint64_t *)address));
}

CUresult cuMemFree(CUdeviceptr address) {
    Region region;
    if (!played_cpu->managed_free(address))
        return CUDA_SUCCESS;
    if (!IN_WORKER(regions_remove)(address, &region))
        return CUDA_ERROR_INVALID_VALUE;
    munmap((void *)(address + region.to_host), region.end - region.begin);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    uint64_t address = 0;
    CUresult status = ON_CPU(pinned_allocate(bytes, flags, &address));
    *pointer = (void *)address;
    return status;
}

CUresult cuMemFreeHost(void *pointer) {
    return ON_CPU(pinned_free((uint64_t)pointer));
}

// Copies and fills

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return ON_CPU(copy((void *)to, (void *)from, bytes, stream));
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *plane, CUstream stream) {
    return ON_CPU(copy_2d((void *)plane->dstDevice, plane->dstPitch, (void *)plane->srcDevice,
                          plane->srcPitch, plane->WidthInBytes, plane->Height, stream));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
    return ON_CPU(fill((void *)to, byte, bytes, stream));
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char byte, size_t width,
                           size_t height, CUstream stream) {
    return ON_CPU(fill_2d((void *)to, pitch, byte, width, height, stream));
}
