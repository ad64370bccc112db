#include "runtime/arrays/files/array_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/files/upload.h"
#include "runtime/arrays/operand.h"
#include "runtime/arrays/shape.h"
#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/device/device.h"
#include "runtime/include/host/icuda/files.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/atomic_file.h"

static bool take_stamp(const char *file, int64_t *stamp) {
    struct stat status = {0};
    bool exists = stat(file, &status) == 0;
    stamp[0] = status.st_size;
    stamp[1] = status.st_mtim.tv_sec;
    stamp[2] = status.st_mtim.tv_nsec;
    return exists;
}

// The load itself has worked, whatever comes of this.
static void note_load(const char *name, const char *path, const char *file, const Wanted *wanted,
                      const Dataset *dataset) {
    g_autofree char *absolute = g_canonicalize_filename(file, NULL);
    FileLoad load = {name,
                     path,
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
    g_autofree char *name = g_utf8_make_valid(path, -1), *cause = g_strdup(err->message);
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
    Wanted wanted = {.column_major = layout->column_major, .rank = layout->rank};
    Element element = {layout->type, layout->element_size, layout->scalar, MAX(layout->lanes, 1),
                       NULL};
    wanted.element = number_element(element, &is_complex);
    wanted.is_complex = is_complex;
    for (int axis = 0; axis < layout->rank; axis++)
        wanted.extents[axis] = array->extents[axis].is_left_out ? -1 : (int64_t)layout->shape[axis];
    return wanted;
}

// It gets its layout last, which marks it as finished for a worker that follows this one.
static bool make_array(const IcudaArray *array, const Dataset *dataset, const Wanted *wanted,
                       Site site, uint64_t *address, Error *err) {
    ArrayLayout layout;
    if (!resolve(array, dataset->extents, &layout, err) || !device_get(err))
        return false;
    MemoryRequest request = {.kind = ALLOCATION_ARRAY,
                             .size = shape_count(&layout) * layout.element_size,
                             .site = site,
                             .name = array->name};
    if (memory_allocate(&request, address, err) != cudaSuccess)
        return false;
    if (upload_dataset(dataset, wanted, *address, err))
        return memory_set_layout(*address, &layout);
    Error ignored = {0}; // A device that cannot free is about to lose its worker.
    memory_free(*address, 0, &ignored);
    error_clear(&ignored);
    return false;
}

bool array_file_load(const IcudaArray *array, bool is_complex, const char *path, Site site,
                     uint64_t *address, Error *err) {
    ArrayLayout given;
    if (!resolve(array, (uint64_t[]){1, 1, 1, 1}, &given, err))
        return false;
    Wanted wanted = wanted_by(array, &given, is_complex);
    g_autofree char *expanded = expand_home(path);
    const FileFormat *format = formats_find(path, wanted.element, err);
    Dataset dataset = {0};
    bool ok = format && dataset_open(&dataset, expanded, err) &&
              format->read(format, &dataset, &wanted, err) &&
              make_array(array, &dataset, &wanted, site, address, err);
    if (ok)
        note_load(array->name, path, expanded, &wanted, &dataset);
    dataset_close(&dataset);
    return ok || name_file("load", path, err);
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

bool array_file_save(const View *view, bool is_complex, const char *path, Error *err) {
    View numbers = *view;
    numbers.element = number_element(view->element, &is_complex);
    Saving saving = {formats_find(path, numbers.element, err), &numbers, is_complex, NULL};
    g_autofree char *expanded = expand_home(path);
    g_autofree char *target = realpath(expanded, NULL); // A link stays one.
    return (saving.format && replace_file(&saving, target ? target : expanded, err)) ||
           name_file("save", path, err);
}

// Loading again, for %export

static bool store_bytes(const Dataset *dataset, const Wanted *wanted, const char *to, Error *err) {
    uint64_t bytes = wanted->element.size, address = 0;
    for (int axis = 0; axis < wanted->rank; axis++)
        bytes *= dataset->extents[axis];
    if (memory_allocate(&(MemoryRequest){.kind = ALLOCATION_INTERNAL, .size = bytes}, &address,
                        err))
        return false;
    View view =
        view_dense(address, (Element){"unsigned char", 1, ICUDA_U8, 1, NULL}, 1, &bytes, false);
    bool ok =
        upload_dataset(dataset, wanted, address, err) && array_file_save(&view, false, to, err);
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
    Wanted wanted = {load->element, load->is_complex, load->column_major, load->rank, {0}};
    memcpy(wanted.extents, load->given, sizeof wanted.extents);
    const FileFormat *format = formats_find(file, wanted.element, err);
    Dataset dataset = {0};
    bool ok = format && dataset_open(&dataset, file, err) &&
              format->read(format, &dataset, &wanted, err) &&
              store_bytes(&dataset, &wanted, to, err);
    dataset_close(&dataset);
    return ok;
}

// The calls that cells make

static bool has_name(const char *path, Error *err) {
    return path || error_set(err, ERROR_USAGE, "the file's name is a null pointer");
}

void *icuda_array_loaded(const IcudaArray *array, int is_complex, const char *path) {
    Error err = {0};
    uint64_t address = 0;
    if (has_name(path, &err) &&
        array_file_load(array, is_complex, path, SITE_OF_CALLER(), &address, &err))
        return (void *)(uintptr_t)address;
    running_fail(&err);
    return NULL;
}

void icuda_save(IcudaOperand given, int is_complex, const char *path) {
    Error err = {0};
    Operand operand;
    if (!has_name(path, &err) || !operand_resolve(&given, &operand, &err) ||
        !array_file_save(&operand.view, is_complex, path, &err))
        running_fail(&err);
}
