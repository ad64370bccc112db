#include "runtime/arrays/files/formats.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/files/download.h"

static const FileFormat formats[] = {
    {".npy", npy_read, .write = npy_write},
    {".npz", npz_read, npz_write, .holds_several = true},
    {".safetensors", safetensors_read, safetensors_write, .holds_several = true},
    {".csv", table_read, table_write, .separator = ','},
    {".tsv", table_read, table_write, .separator = '\t'},
    {".txt", table_read, table_write, .separator = ' '},
    {".png", picture_file_read, .write = png_file_write},
    {".jpg", picture_file_read, .write = jpeg_file_write},
    {".jpeg", picture_file_read, .write = jpeg_file_write},
    {".bmp", picture_file_read, .write = bmp_write},
    {".pgm", picture_file_read, .write = pgm_write},
    {".ppm", picture_file_read, .write = ppm_write},
    {".bin", raw_read, raw_write, .holds_structs = true},
};

const FileFormat *formats_find(const char *path, Element element, Error *err) {
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(ending, formats[i].ending) != 0)
            continue;
        if (element.scalar != ICUDA_OPAQUE || formats[i].holds_structs)
            return &formats[i];
        error_set(err, ERROR_USAGE, "only a .bin file can hold an array of %s", element.type);
        return NULL;
    }
    g_autoptr(GString) endings = g_string_new(formats[0].ending);
    for (size_t i = 1; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(endings, "%s%s", i + 1 < G_N_ELEMENTS(formats) ? ", " : " or ",
                               formats[i].ending);
    error_set(err, ERROR_USAGE, "its name must end in %s", endings->str);
    return NULL;
}

// Raw bytes. A .bin file is an array's elements as they lie in memory, and nothing else.

bool raw_read(const FileFormat *format G_GNUC_UNUSED, Dataset *dataset, const Wanted *wanted,
              Error *err) {
    Element element = wanted->element;
    if (dataset->file_bytes % element.size != 0)
        return error_set(err, ERROR_USAGE,
                         "its %" PRIu64 " bytes are not a whole number of %s, of %" PRIu64 " each",
                         dataset->file_bytes, element.type, element.size);
    dataset->rank = 1;
    dataset->extents[0] = dataset->file_bytes / element.size;
    if (!dataset_split(dataset, wanted, wanted->rank, err))
        return false;
    View view = view_dense(0, element, wanted->rank, dataset->extents, wanted->column_major);
    for (int axis = 0; axis < view.rank; axis++)
        dataset->stride_bytes[axis] = (uint64_t)view.stride_bytes[axis];
    dataset->scalar = element.scalar;
    dataset->extents[dataset->rank] = (uint64_t)element.lanes;
    dataset->stride_bytes[dataset->rank++] = element.size / (uint64_t)element.lanes;
    return true;
}

bool raw_write(const Saving *saving, Error *err) {
    const View *view = &saving->arrays->view;
    return download_to_file(view, view_is_column_major(view), saving->file, err);
}
