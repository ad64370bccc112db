// file   = "\x93NUMPY" major minor length header numbers
// length = two little-endian bytes in version 1, and four in versions 2 and 3
// header = a Python dict, such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/files/download.h"
#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/files/number_code.h"
#include "runtime/arrays/scalars.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, MOST_HEADER_BYTES = 1 << 16, ALIGNMENT = 64 };

static const NumberCode types[] = {
    {"b1", ICUDA_BOOL, false}, {"i1", ICUDA_I8, false},  {"u1", ICUDA_U8, false},
    {"i2", ICUDA_I16, false},  {"u2", ICUDA_U16, false}, {"i4", ICUDA_I32, false},
    {"u4", ICUDA_U32, false},  {"i8", ICUDA_I64, false}, {"u8", ICUDA_U64, false},
    {"f2", ICUDA_F16, false},  {"f4", ICUDA_F32, false}, {"f8", ICUDA_F64, false},
    {"c8", ICUDA_F32, true},   {"c16", ICUDA_F64, true}, {0},
};

static char *refuse(Error *err, const char *cause) {
    error_set(err, ERROR_USAGE, "%s", cause);
    return NULL;
}

static char *read_header(Dataset *dataset, Error *err) {
    unsigned char start[MAGIC_BYTES + 2];
    if (!fread(start, sizeof start, 1, dataset->file) || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return refuse(err, "it does not start as a NumPy file does");
    int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return refuse(err, "its format version is not 1, 2 or 3");
    uint32_t length = 0;
    size_t length_bytes = version == 1 ? 2 : 4;
    if (!fread(&length, length_bytes, 1, dataset->file) || length > MOST_HEADER_BYTES)
        return refuse(err, "its header is damaged");
    g_autofree char *header = g_malloc0(length + 1);
    dataset->offset = sizeof start + length_bytes + length;
    if (dataset->offset > dataset->file_bytes || !fread(header, length, 1, dataset->file))
        return refuse(err, "it is cut short in its header");
    return g_steal_pointer(&header);
}

// The group in `value`, a pattern for what follows the key; or NULL.
static char *find_entry(const char *header, const char *key, const char *value) {
    g_autofree char *pattern = g_strdup_printf("['\"]%s['\"]\\s*:\\s*%s\\s*[,}]", key, value);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool read_type(Dataset *dataset, const char *header, Error *err) {
    g_autofree char *type = find_entry(header, "descr", "['\"]([<>|=][!-&(-~]+)['\"]");
    if (type && type[1] == 'O')
        return error_set(err, ERROR_USAGE, "it holds pickled Python objects, which are never read");
    dataset->is_swapped = type && type[0] == '>';
    return number_code_read(types, type ? type + 1 : "a record or a damaged one", dataset, err);
}

static bool read_shape(Dataset *dataset, const char *shape, Error *err) {
    for (char *at = (char *)shape; *(at += strspn(at, " ,L"));) {
        if (dataset->rank == DATASET_MAX_RANK - 1)
            return error_set(err, ERROR_USAGE, "its shape (%s) has too many dimensions", shape);
        dataset->extents[dataset->rank++] = g_ascii_strtoull(at, &at, 10);
    }
    return true;
}

bool npy_read(const FileFormat *format G_GNUC_UNUSED, Dataset *dataset, const Wanted *wanted,
              Error *err) {
    g_autofree char *header = read_header(dataset, err);
    if (!header)
        return false;
    g_autofree char *order = find_entry(header, "fortran_order", "(True|False)");
    g_autofree char *shape = find_entry(header, "shape", "\\(((?: *\\d+L? *(?:,|(?=\\))))* *)\\)");
    if (!order || !shape)
        return error_set(err, ERROR_USAGE, "its header is damaged");
    if (!read_type(dataset, header, err) || !read_shape(dataset, shape, err))
        return false;
    uint64_t present = dataset->file_bytes - dataset->offset;
    uint64_t needed = dataset_pack(dataset, order[0] == 'T');
    if (needed > present >> dataset->is_complex)
        return error_set(err, ERROR_USAGE,
                         "it is cut short: its %" PRIu64 " bytes of data are too few for the "
                         "shape (%s)",
                         present, shape);
    if (dataset->is_stream && needed << dataset->is_complex != present) // Its checksum comes last.
        return error_set(err, ERROR_USAGE,
                         "its %" PRIu64 " bytes of data are too many for the shape (%s)", present,
                         shape);
    if (dataset->is_complex)
        dataset_add_parts_axis(dataset);
    return dataset_fit(dataset, wanted, err);
}

static void write_header(const Saving *saving, const char *code, bool has_lanes,
                         bool column_major) {
    const View *view = &saving->arrays->view;
    g_autoptr(GString) header = g_string_new(NULL);
    g_string_printf(header, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (",
                    g_str_equal(code + 1, "1") ? '|' : '<', code, column_major ? "True" : "False");
    for (int axis = 0; axis < view->rank; axis++)
        g_string_append_printf(header, "%" PRIu64 ", ", view->extents[axis]);
    if (has_lanes)
        g_string_append_printf(header, "%d, ", view->element.lanes);
    g_string_append(header, "), }");
    while ((MAGIC_BYTES + 4 + header->len + 1) % ALIGNMENT != 0)
        g_string_append_c(header, ' ');
    fwrite(MAGIC "\1\0", MAGIC_BYTES + 2, 1, saving->file);
    fwrite(&(uint16_t){(uint16_t)(header->len + 1)}, 2, 1, saving->file);
    fprintf(saving->file, "%s\n", header->str);
}

static bool write_as_float(void *file, long double value, Error *err) {
    return fwrite(&(float){(float)value}, sizeof(float), 1, file) || file_failure(err);
}

bool npy_write(const Saving *saving, Error *err) {
    const View *view = &saving->arrays->view;
    IcudaScalar scalar = view->element.scalar;
    const char *complex_code =
        saving->arrays->is_complex ? number_code_of(types, scalar, true) : NULL;
    bool has_lanes = view->element.lanes > 1 && !complex_code;
    if (!number_code_of(types, scalar, false)) { // NumPy has no bfloat16 and no fp8.
        write_header(saving, "f4", has_lanes, false);
        return download_numbers(view, write_as_float, saving->file, err);
    }
    bool column_major = !has_lanes && view_is_column_major(view);
    write_header(saving, complex_code ? complex_code : number_code_of(types, scalar, false),
                 has_lanes, column_major);
    return download_to_file(view, column_major, saving->file, err);
}
