#include "tests/fuzz/loads.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "runtime/arrays/files/array_file.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"

enum { DEVICE_BYTES = 1 << 18, ANY = -1 };

typedef struct {
    const char *ending; // Unless the target gives one.
    IcudaScalar scalar;
    size_t size;
    int lanes;
    bool is_complex;
    char order;
    size_t rank;
    int extents[ICUDA_MAX_RANK];
} Load;

static const Load loads[] = {
    {".csv", ICUDA_F32, 4, 1, false, 'C', 2, {ANY, ANY}},
    {".csv", ICUDA_F32, 4, 1, false, 'C', 3, {ANY, ANY, ANY}},
    {".tsv", ICUDA_I64, 8, 1, false, 'F', 3, {ANY, 2, ANY}},
    {".txt", ICUDA_F16, 2, 1, false, 'C', 1, {ANY}},
    {".csv", ICUDA_F64, 16, 2, true, 'F', 2, {ANY, ANY}},
    {".csv", ICUDA_U8, 4, 4, false, 'C', 2, {ANY, ANY}},
    {".txt", ICUDA_BOOL, 1, 1, false, 'C', 4, {2, ANY, 1, ANY}},
    {".bin", ICUDA_BF16, 2, 1, false, 'F', 3, {ANY, 2, 3}},
    {".bin", ICUDA_OPAQUE, 12, 0, false, 'C', 1, {ANY}},
};

// The device

cudaError_t __wrap_memory_allocate(const MemoryRequest *request, uint64_t *address, Error *err) {
    if (request->size > DEVICE_BYTES) {
        error_set(err, ERROR_OUT_OF_MEMORY, "the device is full");
        return cudaErrorMemoryAllocation;
    }
    *address = (uintptr_t)g_malloc(request->size);
    return cudaSuccess;
}

cudaError_t __wrap_memory_free(uint64_t address, Site site G_GNUC_UNUSED,
                               Error *err G_GNUC_UNUSED) {
    g_free((void *)(uintptr_t)address);
    return cudaSuccess;
}

bool __wrap_memory_set_layout(uint64_t address G_GNUC_UNUSED,
                              const ArrayLayout *layout G_GNUC_UNUSED) {
    return true;
}

static int current(void) {
    return 0;
}

static cudaError_t select_device(int ordinal G_GNUC_UNUSED) {
    return cudaSuccess;
}

static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t on G_GNUC_UNUSED) {
    memcpy(to, from, bytes);
    return cudaSuccess;
}

static cudaError_t synchronize(cudaStream_t stream G_GNUC_UNUSED) {
    return cudaSuccess;
}

static cudaError_t measure(size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = *total_bytes = DEVICE_BYTES;
    return cudaSuccess;
}

static const Device device = {.current = current,
                              .select = select_device,
                              .copy = copy,
                              .stream_synchronize = synchronize,
                              .memory_info = measure};

// The file

static const char *type_name(void) {
    return "P1T";
}

static void try_load(const Load *load, IcudaFileName file) {
    IcudaExtent extents[ICUDA_MAX_RANK];
    for (size_t axis = 0; axis < load->rank; axis++)
        extents[axis] = (IcudaExtent){MAX(load->extents[axis], 0), load->extents[axis] == ANY};
    IcudaArray array = {
        "a", {type_name, load->size, load->scalar, load->lanes}, load->order, load->rank, extents};
    Error err = {0};
    uint64_t address = 0;
    if (array_file_load(&array, load->is_complex, file, 0, &address, &err))
        __wrap_memory_free(address, 0, &err);
    else
        g_assert_true(err.kind == ERROR_USAGE || err.kind == ERROR_OUT_OF_MEMORY);
    error_clear(&err);
}

void loads_try(const void *bytes, size_t size, const char *ending, const char *member) {
    device_use(&device);
    g_autofree char *path = g_build_filename(target_folder(), "file", NULL);
    g_assert_true(g_file_set_contents_full(path, size ? bytes : "", (gssize)size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    for (const Load *load = loads; load < loads + G_N_ELEMENTS(loads); load++) {
        g_autofree char *named = g_strconcat(path, ending ? ending : load->ending, NULL);
        g_assert_true(symlink(path, named) == 0 || errno == EEXIST);
        try_load(load, (IcudaFileName){named, load->order == 'F' ? member : ""});
    }
}
