// A file, loaded into arrays of several types and shapes. Its first bytes say whether it is .npy or
// .png; anything else is tried as a table and as .bin. The arrays lie on the host's heap, where a
// sanitizer knows their bounds.
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/arrays/files/array_file.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "tests/fuzz/target.h"

enum { DEVICE_BYTES = 1 << 18, ANY = -1 };
enum { PNG_SIGNATURE_BYTES = 8, PNG_FIELD_BYTES = 4, PNG_CHUNK_OVERHEAD = 3 * PNG_FIELD_BYTES };

typedef struct {
    const char *ending; // For a file that does not say what it is.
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

static const Device device = {
    .current = current, .select = select_device, .copy = copy, .stream_synchronize = synchronize};

// The file

// A fuzzer would never get a changed chunk past its checksum.
static void mend_checksums(uint8_t *png, size_t size) {
    for (size_t at = PNG_SIGNATURE_BYTES; at + PNG_CHUNK_OVERHEAD <= size;) {
        uint32_t length, sum;
        memcpy(&length, png + at, sizeof length);
        length = GUINT32_FROM_BE(length);
        if (length > size - at - PNG_CHUNK_OVERHEAD)
            return;
        sum = (uint32_t)crc32(0, png + at + PNG_FIELD_BYTES, PNG_FIELD_BYTES + length);
        sum = GUINT32_TO_BE(sum);
        at += PNG_CHUNK_OVERHEAD + length;
        memcpy(png + at - sizeof sum, &sum, sizeof sum);
    }
}

static const char *type_name(void) {
    return "P1T";
}

static void try_load(const Load *load, const char *path) {
    IcudaExtent extents[ICUDA_MAX_RANK];
    for (size_t axis = 0; axis < load->rank; axis++)
        extents[axis] = (IcudaExtent){MAX(load->extents[axis], 0), load->extents[axis] == ANY};
    IcudaArray array = {
        "a", {type_name, load->size, load->scalar, load->lanes}, load->order, load->rank, extents};
    Error err = {0};
    uint64_t address = 0;
    if (array_file_load(&array, load->is_complex, path, 0, &address, &err))
        __wrap_memory_free(address, 0, &err);
    else
        g_assert_true(err.kind == ERROR_USAGE || err.kind == ERROR_OUT_OF_MEMORY);
    error_clear(&err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    device_use(&device);
    g_autofree char *bytes = memcpy(g_malloc0(size + 1), data, size);
    const char *ending = g_str_has_prefix(bytes, "\x89PNG")     ? ".png"
                         : g_str_has_prefix(bytes, "\x93NUMPY") ? ".npy"
                                                                : NULL;
    if (g_strcmp0(ending, ".png") == 0)
        mend_checksums((uint8_t *)bytes, size);
    g_autofree char *path = g_build_filename(target_folder(), "file", NULL);
    g_assert_true(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    for (const Load *load = loads; load < loads + G_N_ELEMENTS(loads); load++) {
        g_autofree char *named = g_strconcat(path, ending ? ending : load->ending, NULL);
        g_assert_true(symlink(path, named) == 0 || errno == EEXIST);
        try_load(load, named);
    }
    return 0;
}
