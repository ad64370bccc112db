// The calls to NVIDIA's driver. Each leaves the thread's context as it was.
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

#include "package/bridge/bridge.h"

enum { MOST_DEVICES = 64, BLOCK_THREADS = 256, MOST_BLOCKS = 1 << 16 };

// clang-format off
#define FUNCTIONS(X) \
    X(cuInit) X(cuGetErrorString) X(cuDeviceGetCount) \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxGetState) \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) X(cuPointerGetAttribute) \
    X(cuMemImportFromShareableHandle) X(cuMemRelease) X(cuMemAddressReserve) X(cuMemAddressFree) \
    X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) X(cuMemAlloc) X(cuMemFree) X(cuMemcpy) \
    X(cuLibraryLoadData) X(cuLibraryGetKernel) X(cuLaunchKernel)
// clang-format on

// cuda.h's macros give each name its version.
#define DECLARE(name) __typeof__(name) *name;
#define SPELL(name) #name
#define RESOLVE(name) is_whole &= (*(void **)&driver.name = dlsym(library, SPELL(name))) != NULL;

static struct { FUNCTIONS(DECLARE) } driver;

static struct {
    pthread_mutex_t lock;
    atomic_bool has_driver;
    CUcontext contexts[MOST_DEVICES]; // The primary ones, which PyTorch, CuPy and JAX use too.
    CUkernel copier;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *explain(CUresult status) {
    const char *text = "the driver has failed";
    if (status && state.has_driver)
        driver.cuGetErrorString(status, &text);
    return status ? text : NULL;
}

static bool open_driver(int flags) {
    if (state.has_driver)
        return true;
    void *library = dlopen("libcuda.so.1", RTLD_NOW | flags);
    bool is_whole = library;
    if (library) {
        FUNCTIONS(RESOLVE)
    }
    state.has_driver = is_whole;
    return is_whole;
}

// Contexts

// Memory of a context's own is used in that, and any other in its device's primary one.
static CUresult enter(int device, const char *address) {
    if (!open_driver(0))
        return CUDA_ERROR_NO_DEVICE;
    if (device >= MOST_DEVICES)
        return CUDA_ERROR_INVALID_DEVICE;
    CUcontext context = NULL;
    if (address &&
        !driver.cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT,
                                      (CUdeviceptr)address) &&
        context)
        return driver.cuCtxPushCurrent(context);
    pthread_mutex_lock(&state.lock);
    CUresult status = state.contexts[device] ? CUDA_SUCCESS : driver.cuInit(0);
    if (!status && !state.contexts[device])
        status = driver.cuDevicePrimaryCtxRetain(&state.contexts[device], device);
    context = state.contexts[device];
    pthread_mutex_unlock(&state.lock);
    return status ? status : driver.cuCtxPushCurrent(context);
}

static const char *leave(CUresult status) {
    driver.cuCtxPopCurrent(&(CUcontext){NULL});
    return explain(status);
}

void bridge_wait(void) {
    int count = 0;
    if (!open_driver(RTLD_NOLOAD) || driver.cuDeviceGetCount(&count))
        return;
    for (int device = 0, is_active; device < count; device++)
        if (!driver.cuDevicePrimaryCtxGetState(device, &(unsigned){0}, &is_active) && is_active &&
            !enter(device, NULL))
            leave(driver.cuCtxSynchronize());
}

const char *bridge_find_device(const char *address, int *device) {
    return explain(open_driver(RTLD_NOLOAD)
                       ? driver.cuPointerGetAttribute(device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                                      (CUdeviceptr)address)
                       : CUDA_ERROR_NO_DEVICE);
}

// Memory

static CUresult map_handle(Mapping *mapping, CUmemGenericAllocationHandle handle) {
    CUdeviceptr start;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, mapping->device},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUresult status = driver.cuMemAddressReserve(&start, mapping->bytes, 0, 0, 0);
    if (status)
        return status;
    if (!(status = driver.cuMemMap(start, mapping->bytes, 0, handle, 0)) &&
        (status = driver.cuMemSetAccess(start, mapping->bytes, &access, 1)))
        driver.cuMemUnmap(start, mapping->bytes);
    if (status)
        driver.cuMemAddressFree(start, mapping->bytes);
    mapping->start = (char *)start;
    return status;
}

// The mapping alone keeps the memory alive.
const char *gpu_map(Mapping *mapping, int fd) {
    CUmemGenericAllocationHandle handle;
    CUresult status = enter(mapping->device, NULL);
    if (status)
        return explain(status);
    status = driver.cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)fd,
                                                   CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    if (status)
        return leave(status);
    status = map_handle(mapping, handle);
    driver.cuMemRelease(handle);
    return leave(status);
}

// Work that uses it may still be queued. As the process ends, the driver may have gone already.
void gpu_unmap(const Mapping *mapping) {
    if (enter(mapping->device, NULL))
        return;
    driver.cuCtxSynchronize();
    driver.cuMemUnmap((CUdeviceptr)mapping->start, mapping->bytes);
    leave(driver.cuMemAddressFree((CUdeviceptr)mapping->start, mapping->bytes));
}

const char *gpu_allocate(View *view, uint64_t bytes) {
    CUdeviceptr address = 0;
    CUresult status = enter(view->device, view->data);
    const char *failure = status ? explain(status) : leave(driver.cuMemAlloc(&address, bytes));
    view->data = (char *)address;
    return failure;
}

void gpu_free(const View *view) {
    if (!enter(view->device, view->data))
        leave(driver.cuMemFree((CUdeviceptr)view->data));
}

// Copies

// A mapping is of no context's own, so this enters that of the other array, after its earlier work.
static CUresult enter_for_copy(const View *to, const View *from) {
    const View *own = from;
    CUcontext context = NULL;
    if (from->device == ON_HOST ||
        (to->device != ON_HOST && open_driver(0) &&
         !driver.cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT,
                                       (CUdeviceptr)to->data) &&
         context))
        own = to;
    CUresult status = enter(own->device, own->data);
    if (!status && (status = driver.cuCtxSynchronize()))
        leave(status);
    return status;
}

static const char *finish_copy(CUresult status) {
    return leave(status ? status : driver.cuCtxSynchronize());
}

const char *gpu_copy_bytes(const View *to, const View *from, uint64_t bytes) {
    CUresult status = enter_for_copy(to, from);
    return status ? explain(status)
                  : finish_copy(
                        driver.cuMemcpy((CUdeviceptr)to->data, (CUdeviceptr)from->data, bytes));
}

// Each thread takes the items whose positions are a grid apart. The axes are innermost first, and
// each has its length and its two strides.
typedef struct {
    int64_t values[MOST_DIMENSIONS][3];
} Axes;
_Static_assert(sizeof(Axes) == 384, "the kernel has this size");

static const char copier_text[] =
    ".version 7.0\n.target sm_52\n.address_size 64\n"
    ".visible .entry copy(.param .u64 p_to, .param .u64 p_from, .param .u64 p_count,\n"
    "    .param .u32 p_rank, .param .u32 p_item, .param .align 8 .b8 p_axes[384])\n{\n"
    ".reg .pred p; .reg .b32 n, m, k, item;\n"
    ".reg .b64 at, step, count, rest, next, to, from, axis, length, stride, value;\n"
    "mov.u32 n, %ctaid.x; mov.u32 m, %ntid.x; mov.u32 k, %tid.x;\n"
    "mad.lo.u32 n, n, m, k; cvt.u64.u32 at, n;\n"
    "mov.u32 n, %nctaid.x; mul.wide.u32 step, n, m;\n"
    "ld.param.u64 count, [p_count]; ld.param.u32 item, [p_item];\n"
    "each_item: setp.ge.u64 p, at, count; @p ret;\n"
    "ld.param.u64 to, [p_to]; ld.param.u64 from, [p_from]; ld.param.u32 k, [p_rank];\n"
    "mov.u64 axis, p_axes; mov.u64 rest, at;\n"
    "each_axis: ld.param.u64 length, [axis]; div.u64 next, rest, length;\n"
    "mul.lo.u64 length, next, length; sub.u64 rest, rest, length;\n"
    "ld.param.u64 stride, [axis+8]; mad.lo.u64 to, rest, stride, to;\n"
    "ld.param.u64 stride, [axis+16]; mad.lo.u64 from, rest, stride, from;\n"
    "mov.u64 rest, next; add.u64 axis, axis, 24; sub.u32 k, k, 1;\n"
    "setp.ne.u32 p, k, 0; @p bra each_axis;\n"
    "setp.eq.u32 p, item, 1; @p ld.u8 value, [from]; @p st.u8 [to], value;\n"
    "setp.eq.u32 p, item, 2; @p ld.u16 value, [from]; @p st.u16 [to], value;\n"
    "setp.eq.u32 p, item, 4; @p ld.u32 value, [from]; @p st.u32 [to], value;\n"
    "setp.eq.u32 p, item, 8; @p ld.u64 value, [from]; @p st.u64 [to], value;\n"
    "add.u64 at, at, step; bra each_item;\n}\n";

static CUresult load_copier(void) {
    CUlibrary library;
    CUresult status = CUDA_SUCCESS;
    pthread_mutex_lock(&state.lock);
    if (!state.copier &&
        !(status = driver.cuLibraryLoadData(&library, copier_text, NULL, NULL, 0, NULL, NULL, 0)))
        status = driver.cuLibraryGetKernel(&state.copier, library, "copy");
    pthread_mutex_unlock(&state.lock);
    return status;
}

const char *gpu_copy_items(const View *to, const View *from, uint64_t count) {
    Axes axes = {0};
    for (int axis = 0; axis < to->rank; axis++) {
        int64_t *values = axes.values[to->rank - 1 - axis];
        values[0] = to->shape[axis];
        values[1] = to->stride_bytes[axis];
        values[2] = from->stride_bytes[axis];
    }
    CUresult status = enter_for_copy(to, from);
    if (status)
        return explain(status);
    uint64_t blocks = (count - 1) / BLOCK_THREADS + 1;
    int item_bytes = (int)to->item_bytes;
    const void *arguments[] = {&to->data, &from->data, &count, &to->rank, &item_bytes, &axes};
    if (!(status = load_copier()))
        status = driver.cuLaunchKernel((CUfunction)state.copier,
                                       blocks < MOST_BLOCKS ? (unsigned)blocks : MOST_BLOCKS, 1, 1,
                                       BLOCK_THREADS, 1, 1, 0, NULL, (void **)arguments, NULL);
    return finish_copy(status);
}
