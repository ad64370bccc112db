// file   = length header data
// length = the header's, in eight little-endian bytes
// header = a JSON object. Each key but "__metadata__" names a tensor, such as
//          {"dtype": "F32", "shape": [3, 4], "data_offsets": [0, 48]}
// data   = the tensors, row-major and little-endian, with no gaps and nothing after them
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/arrays/files/download.h"
#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/files/members.h"
#include "runtime/arrays/files/number_code.h"
#include "runtime/arrays/scalars.h"
#include "runtime/shared/numbers.h"

#define METADATA "__metadata__"
enum { MOST_HEADER_MIB = 16, ALIGNMENT = 8 };

static const NumberCode types[] = {
    {"BOOL", ICUDA_BOOL, false},    {"I8", ICUDA_I8, false},        {"U8", ICUDA_U8, false},
    {"I16", ICUDA_I16, false},      {"U16", ICUDA_U16, false},      {"I32", ICUDA_I32, false},
    {"U32", ICUDA_U32, false},      {"I64", ICUDA_I64, false},      {"U64", ICUDA_U64, false},
    {"F16", ICUDA_F16, false},      {"BF16", ICUDA_BF16, false},    {"F32", ICUDA_F32, false},
    {"F64", ICUDA_F64, false},      {"F8_E4M3", ICUDA_E4M3, false}, {"F8_E5M2", ICUDA_E5M2, false},
    {"F8_E8M0", ICUDA_E8M0, false}, {"C64", ICUDA_F32, true},       {0},
};

// Reading

typedef struct {
    const char *name, *type; // These and the shape are the header's.
    json_t *shape;
    json_int_t begin, end;
} Tensor;

static bool read_header(Dataset *dataset, json_t **header, Error *err) {
    uint64_t length = 0;
    if (!fread(&length, sizeof length, 1, dataset->file) || fgetc(dataset->file) != '{')
        return error_set(err, ERROR_USAGE, "it does not start as a safetensors file does");
    if (length > dataset->file_bytes - sizeof length)
        return error_set(
            err, ERROR_USAGE,
            "it is cut short, or damaged: it cannot hold a header of %" PRIu64 " bytes", length);
    if (length > MOST_HEADER_MIB << 20)
        return error_set(err, ERROR_USAGE, "its header is longer than the limit of %d MiB",
                         MOST_HEADER_MIB);
    g_autofree char *text = g_malloc(length + 1);
    ungetc('{', dataset->file);
    length = fread(text, 1, length, dataset->file);
    dataset->offset = sizeof length + length;
    json_error_t cause;
    *header = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &cause);
    return *header || error_set(err, ERROR_USAGE, "its header is damaged (%s)", cause.text);
}

static bool refuse_entry(const char *name, Error *err) {
    return error_set(err, ERROR_USAGE, "its header is damaged in the entry for \"%.200s\"", name);
}

static bool list_tensors(json_t *header, GArray *tensors, GPtrArray *names, Error *err) {
    const char *name;
    json_t *entry;
    json_object_foreach (header, name, entry) {
        Tensor tensor = {.name = name};
        if (g_str_equal(name, METADATA))
            continue;
        if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &tensor.type, "shape", &tensor.shape,
                        "data_offsets", &tensor.begin, &tensor.end) != 0 ||
            !json_is_array(tensor.shape) || tensor.begin < 0 || tensor.end < tensor.begin)
            return refuse_entry(name, err);
        g_array_append_val(tensors, tensor);
        g_ptr_array_add(names, (void *)name);
    }
    return true;
}

static int compare_places(const void *first, const void *second) {
    const Tensor *a = first, *b = second;
    return a->begin != b->begin ? compare_numbers((uint64_t)a->begin, (uint64_t)b->begin)
                                : compare_numbers((uint64_t)a->end, (uint64_t)b->end);
}

// The format has no checksum, so this is all that shows damage.
static bool check_places(GArray *tensors, uint64_t data_bytes, Error *err) {
    g_autoptr(GArray) sorted = g_array_copy(tensors);
    g_array_sort(sorted, compare_places);
    json_int_t end = 0;
    for (guint i = 0; i < sorted->len; i++) {
        const Tensor *tensor = &g_array_index(sorted, Tensor, i);
        if (tensor->begin != end)
            return error_set(err, ERROR_USAGE,
                             "it is damaged: \"%.200s\" overlaps another array, or follows a gap",
                             tensor->name);
        end = tensor->end;
    }
    return (uint64_t)end == data_bytes ||
           error_set(err, ERROR_USAGE,
                     "it is %s: it has %" PRIu64 " bytes of data, and its header lists %" PRIu64,
                     (uint64_t)end > data_bytes ? "cut short" : "damaged", data_bytes,
                     (uint64_t)end);
}

static bool describe(Dataset *dataset, const Tensor *tensor, Error *err) {
    if (!number_code_read(types, tensor->type, dataset, err))
        return false;
    if (json_array_size(tensor->shape) >= DATASET_MAX_RANK)
        return error_set(err, ERROR_USAGE, "its shape has too many dimensions");
    size_t axis;
    json_t *extent;
    json_array_foreach (tensor->shape, axis, extent) {
        if (!json_is_integer(extent) || json_integer_value(extent) < 0)
            return refuse_entry(tensor->name, err);
        dataset->extents[dataset->rank++] = (uint64_t)json_integer_value(extent);
    }
    uint64_t present = (uint64_t)(tensor->end - tensor->begin);
    uint64_t needed = dataset_pack(dataset, false);
    if (needed > present || needed << dataset->is_complex != present)
        return error_set(err, ERROR_USAGE,
                         "it is damaged: the %" PRIu64
                         " bytes of \"%.200s\" do not match its shape",
                         present, tensor->name);
    if (dataset->is_complex)
        dataset_add_parts_axis(dataset);
    dataset->offset += (uint64_t)tensor->begin;
    return true;
}

bool safetensors_read(const FileFormat *format G_GNUC_UNUSED, Dataset *dataset,
                      const Wanted *wanted, Error *err) {
    json_auto_t *header = NULL;
    g_autoptr(GArray) tensors = g_array_new(false, false, sizeof(Tensor));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    guint index;
    return read_header(dataset, &header, err) && list_tensors(header, tensors, names, err) &&
           check_places(tensors, dataset->file_bytes - dataset->offset, err) &&
           members_choose(names, wanted, &index, err) &&
           describe(dataset, &g_array_index(tensors, Tensor, index), err) &&
           dataset_fit(dataset, wanted, err);
}

// Writing

static json_t *entry_for(const SavedArray *array, uint64_t *offset) {
    const View *view = &array->view;
    IcudaScalar scalar = view->element.scalar;
    const char *complex_code = array->is_complex ? number_code_of(types, scalar, true) : NULL;
    json_t *shape = json_array();
    for (int axis = 0; axis < view->rank; axis++)
        json_array_append_new(shape, json_integer((json_int_t)view->extents[axis]));
    if (view->element.lanes > 1 && !complex_code)
        json_array_append_new(shape, json_integer(view->element.lanes));
    json_int_t begin = (json_int_t)*offset;
    *offset += view_count(view) * view->element.size;
    return json_pack("{s:s, s:o, s:[II]}", "dtype",
                     complex_code ? complex_code : number_code_of(types, scalar, false), "shape",
                     shape, "data_offsets", begin, (json_int_t)*offset);
}

static bool write_header(const SavedArray *arrays, size_t count, FILE *file, Error *err) {
    json_auto_t *header = json_object();
    uint64_t offset = 0;
    for (const SavedArray *array = arrays; array < arrays + count; array++)
        if (g_str_equal(array->name, METADATA) ||
            json_object_set_new(header, array->name, entry_for(array, &offset)) != 0)
            return error_set(err, ERROR_USAGE, "an array in it cannot be named \"%s\"",
                             array->name);
    g_autofree char *text = json_dumps(header, JSON_COMPACT);
    uint64_t length = round_up(strlen(text), ALIGNMENT);
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%-*s", (int)length, text);
    return true;
}

static size_t alignment_of(const SavedArray *array) {
    return scalar_size(array->view.element.scalar) << array->is_complex;
}

static int compare_alignments(const void *a, const void *b) {
    return compare_numbers(alignment_of(b), alignment_of(a));
}

// The widest numbers go first, so that all are aligned for a reader that maps the file.
bool safetensors_write(const Saving *saving, Error *err) {
    g_autofree SavedArray *arrays = g_memdup2(saving->arrays, saving->count * sizeof *arrays);
    qsort(arrays, saving->count, sizeof *arrays, compare_alignments);
    bool ok = write_header(arrays, saving->count, saving->file, err);
    for (size_t i = 0; ok && i < saving->count; i++)
        ok = download_to_file(&arrays[i].view, false, saving->file, err);
    return ok;
}
