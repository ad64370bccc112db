#include "runtime/arrays/files/formats.h"

#include <string.h>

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
