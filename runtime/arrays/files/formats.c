#include "runtime/arrays/files/formats.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/files/download.h"

static const FileFormat formats[] = {
    {".npy", npy_read, npy_write, false, 0},
    {".csv", table_read, table_write, false, ','},
    {".tsv", table_read, table_write, false, '\t'},
    {".txt", table_read, table_write, false, ' '},
    {".png", picture_file_read, picture_file_write, false, 0},
    {".bin", raw_read, raw_write, true, 0},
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
    error_set(err, ERROR_USAGE, "its name must end in .npy, .csv, .tsv, .txt, .png or .bin");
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
    return download_to_file(saving->view, view_is_column_major(saving->view), saving->file, err);
}
