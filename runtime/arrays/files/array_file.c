#include "runtime/arrays/files/array_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/arrays/files/upload.h"
#include "runtime/arrays/operand.h"
#include "runtime/arrays/shape.h"
#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/atomic_file.h"
#include "runtime/shared/text.h"

static bool take_stamp(const char *file, int64_t *stamp) {
    struct stat status = {0};
    bool exists = stat(file, &status) == 0;
    stamp[0] = status.st_size;
    stamp[1] = status.st_mtim.tv_sec;
    stamp[2] = status.st_mtim.tv_nsec;
    return exists;
}

// The load itself has worked, whatever comes of this.
static void note_load(const char *path, const char *file, const Wanted *wanted,
                      const Dataset *dataset) {
    g_autofree char *absolute = g_canonicalize_filename(file, NULL);
    // An exported program finds the load by this text, which its own file_name() gives.
    g_autofree char *source = g_strconcat(path, *wanted->member ? ":" : "", wanted->member, NULL);
    FileLoad load = {wanted->name,
                     source,
                     wanted->member,
                     absolute,
                     .element = wanted->element,
                     .is_complex = wanted->is_complex,
                     .column_major = wanted->column_major,
                     .rank = wanted->rank};
    take_stamp(file, load.stamp);
    for (int axis = 0; axis < wanted->rank; axis++) {
        load.given[axis] = wanted->extents[axis];
        load.shape[axis] = dataset->extents[axis];
    }
    uplink_try(&(Ask){ASK_FILE_LOADED, .file.load = load}, NULL);
}

static bool name_file(const char *verb, const char *path, Error *err) {
    if (err->kind != ERROR_USAGE)
        return false;
    g_autofree char *name = g_utf8_make_valid(path, -1),
                    *cause = g_utf8_make_valid(err->message, -1);
    return error_set(err, ERROR_USAGE, "cannot %s %s: %s", verb, name, cause);
}

static char *expand_home(const char *path) {
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                        : g_strdup(path);
}

// The layout of `array` with the sizes that it leaves out taken from `extents`.
static bool resolve(const IcudaArray *array, const uint64_t *extents, ArrayLayout *layout,
                    Error *err) {
    IcudaExtent sizes[ICUDA_MAX_RANK];
    for (size_t axis = 0; axis < MIN(array->rank, ICUDA_MAX_RANK); axis++)
        sizes[axis] = array->extents[axis].is_left_out ? (IcudaExtent){extents[axis], 0}
                                                       : array->extents[axis];
    IcudaArray whole = *array;
    whole.extents = sizes;
    return shape_resolve(&whole, NULL, layout, err);
}

// Only its name tells that a library's complex class is two numbers. Sets `*is_complex` for one.
static Element number_element(Element element, bool *is_complex) {
    if (!g_regex_match_simple("^[\\w:]*\\bcomplex<(float|double)>$", element.type, 0, 0))
        return element;
    *is_complex = true;
    element.scalar = element.size == 2 * sizeof(float) ? ICUDA_F32 : ICUDA_F64;
    element.lanes = 2;
    return element;
}

static Wanted wanted_by(const IcudaArray *array, const ArrayLayout *layout, bool is_complex) {
    Wanted wanted = {
        .column_major = layout->column_major, .rank = layout->rank, .name = array->name};
    Element element = {layout->type, layout->element_size, layout->scalar, MAX(layout->lanes, 1),
                       NULL};
    wanted.element = number_element(element, &is_complex);
    wanted.is_complex = is_complex;
    for (int axis = 0; axis < layout->rank; axis++)
        wanted.extents[axis] = array->extents[axis].is_left_out ? -1 : (int64_t)layout->shape[axis];
    return wanted;
}

// Leaves `dataset` to be closed, whatever comes of it.
static bool open_fitted(Dataset *dataset, const char *path, const Wanted *wanted, Error *err) {
    const FileFormat *format = formats_find(path, wanted->element, err);
    if (format && *wanted->member && !format->holds_several)
        return error_set(err, ERROR_USAGE, "a %s file holds one array, which has no name to give",
                         format->ending);
    return format && dataset_open(dataset, path, err) && format->read(format, dataset, wanted, err);
}

// A small zip file can hold more than any device. Freeing arrays would not help, so that is no
// OutOfMemory. The device is asked directly, as memory_info would give back the spare blocks.
static bool may_unpack(const Device *device, uint64_t bytes, Error *err) {
    size_t free_bytes = 0, total_bytes = 0;
    if (device->memory_info(&free_bytes, &total_bytes) != cudaSuccess || bytes <= total_bytes)
        return true;
    g_autofree char *needed = text_bytes(bytes), *total = text_bytes(total_bytes);
    return error_set(err, ERROR_USAGE, "it would unpack to %s, and the device has %s in all",
                     needed, total);
}

// It gets its layout last, which marks it as finished for a worker that follows this one.
static bool make_array(const IcudaArray *array, Dataset *dataset, const Wanted *wanted, Site site,
                       uint64_t *address, Error *err) {
    ArrayLayout layout;
    const Device *device = NULL;
    if (!resolve(array, dataset->extents, &layout, err) || !(device = device_get(err)))
        return false;
    MemoryRequest request = {.kind = ALLOCATION_ARRAY,
                             .size = shape_count(&layout) * layout.element_size,
                             .site = site,
                             .name = array->name};
    if ((dataset->is_stream && !may_unpack(device, request.size, err)) ||
        memory_allocate(&request, address, err) != cudaSuccess)
        return false;
    if (upload_dataset(dataset, wanted, *address, err))
        return memory_set_layout(*address, &layout);
    Error ignored = {0}; // A device that cannot free is about to lose its worker.
    memory_free(*address, 0, &ignored);
    error_clear(&ignored);
    return false;
}

bool array_file_load(const IcudaArray *array, bool is_complex, IcudaFileName file, Site site,
                     uint64_t *address, Error *err) {
    ArrayLayout given;
    if (!resolve(array, (uint64_t[]){1, 1, 1, 1}, &given, err))
        return false;
    Wanted wanted = wanted_by(array, &given, is_complex);
    wanted.member = file.member;
    g_autofree char *expanded = expand_home(file.path);
    Dataset dataset = {0};
    bool ok = open_fitted(&dataset, expanded, &wanted, err) &&
              make_array(array, &dataset, &wanted, site, address, err);
    if (ok)
        note_load(file.path, expanded, &wanted, &dataset);
    dataset_close(&dataset);
    return ok || name_file("load", file.path, err);
}

static bool write_draft(Saving *saving, const AtomicFile *draft, Error *err) {
    saving->file = fdopen(fcntl(draft->fd, F_DUPFD_CLOEXEC, 0), "wb");
    if (!saving->file)
        return file_failure(err);
    bool ok = saving->format->write(saving, err) &&
              ((fflush(saving->file) == 0 && !ferror(saving->file)) || file_failure(err));
    bool is_closed = fclose(saving->file) == 0;
    return ok && (is_closed || file_failure(err));
}

static bool replace_file(Saving *saving, const char *path, Error *err) {
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return error_set(err, ERROR_USAGE, "it is not a regular file");
    AtomicFile draft;
    bool ok = (atomic_file_open(&draft, path) || file_failure(err)) &&
              write_draft(saving, &draft, err) &&
              (atomic_file_publish(&draft) || file_failure(err));
    atomic_file_close(&draft);
    return ok;
}

// The format of `path`, if it can hold these arrays; else NULL.
static const FileFormat *format_for(const SavedArray *arrays, size_t count, const char *path,
                                    Error *err) {
    const FileFormat *format = NULL;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const SavedArray *array = arrays; array < arrays + count; array++) {
        if (!(format = formats_find(path, array->view.element, err)))
            return NULL;
        if (count > 1 && !format->holds_several)
            error_set(err, ERROR_USAGE,
                      "a %s file holds one array. Save several in .npz or .safetensors, or put "
                      "the file's name in quotes if it has spaces",
                      format->ending);
        else if (!g_hash_table_add(names, (void *)array->name))
            error_set(err, ERROR_USAGE,
                      "two arrays would be named \"%s\". Give one another name, as in NAME=ARRAY",
                      array->name);
        else
            continue;
        return NULL;
    }
    return format;
}

bool array_file_save(const SavedArray *arrays, size_t count, const char *path, Error *err) {
    g_autofree SavedArray *numbers = g_memdup2(arrays, count * sizeof *arrays);
    for (SavedArray *array = numbers; array < numbers + count; array++) {
        array->view.element = number_element(array->view.element, &array->is_complex);
        array->is_complex &= array->view.element.lanes == 2;
    }
    Saving saving = {format_for(numbers, count, path, err), numbers, count, NULL};
    g_autofree char *expanded = expand_home(path);
    g_autofree char *target = realpath(expanded, NULL); // A link stays one.
    return (saving.format && replace_file(&saving, target ? target : expanded, err)) ||
           name_file("save", path, err);
}

// Loading again, for %export

static bool store_bytes(Dataset *dataset, const Wanted *wanted, const char *to, Error *err) {
    uint64_t bytes = wanted->element.size, address = 0;
    for (int axis = 0; axis < wanted->rank; axis++)
        bytes *= dataset->extents[axis];
    if (memory_allocate(&(MemoryRequest){.kind = ALLOCATION_INTERNAL, .size = bytes}, &address,
                        err))
        return false;
    View view =
        view_dense(address, (Element){"unsigned char", 1, ICUDA_U8, 1, NULL}, 1, &bytes, false);
    bool ok = upload_dataset(dataset, wanted, address, err) &&
              array_file_save(&(SavedArray){"", view, false}, 1, to, err);
    Error ignored = {0}; // A device that cannot free is about to lose its worker.
    memory_free(address, 0, &ignored);
    error_clear(&ignored);
    return ok;
}

bool array_file_replay(const FileLoad *load, const char *to, Error *err) {
    const char *file = load->file;
    int64_t stamp[G_N_ELEMENTS(load->stamp)];
    if (!take_stamp(file, stamp) || memcmp(stamp, load->stamp, sizeof stamp) != 0)
        return error_set(err, ERROR_USAGE,
                         "%%export needs %s, which has changed or gone since %s was loaded from it",
                         load->path, load->name);
    Wanted wanted = {load->element, load->is_complex,   load->column_major,
                     load->rank,    .name = load->name, .member = load->member};
    memcpy(wanted.extents, load->given, sizeof wanted.extents);
    Dataset dataset = {0};
    bool ok = open_fitted(&dataset, file, &wanted, err) && store_bytes(&dataset, &wanted, to, err);
    dataset_close(&dataset);
    return ok;
}

// The calls that cells make

static bool has_name(const char *name, const char *whose, Error *err) {
    return name || error_set(err, ERROR_USAGE, "the %s's name is a null pointer", whose);
}

void *icuda_array_loaded(const IcudaArray *array, int is_complex, IcudaFileName file) {
    Error err = {0};
    uint64_t address = 0;
    if (has_name(file.path, "file", &err) && has_name(file.member, "array", &err) &&
        array_file_load(array, is_complex, file, SITE_OF_CALLER(), &address, &err))
        return (void *)(uintptr_t)address;
    running_fail(&err);
    return NULL;
}

static bool save_operands(const IcudaSaved *given, size_t count, const char *path, Error *err) {
    g_autofree SavedArray *arrays = g_new(SavedArray, count);
    for (size_t i = 0; i < count; i++) {
        Operand operand;
        if (!operand_resolve(&given[i].operand, &operand, err))
            return false;
        arrays[i] = (SavedArray){given[i].name, operand.view, given[i].is_complex};
    }
    return array_file_save(arrays, count, path, err);
}

void icuda_save(const IcudaSaved *arrays, size_t count, const char *path) {
    Error err = {0};
    if (!has_name(path, "file", &err) || !save_operands(arrays, count, path, &err))
        running_fail(&err);
}
