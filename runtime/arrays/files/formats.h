// formats.h: the kinds of file, told by their names' endings. A failure gives only its cause: the
// caller names the file.
#pragma once
#include "runtime/arrays/files/dataset.h"

typedef struct FileFormat FileFormat;

typedef struct {
    const char *name;
    View view; // Of memory that nothing is writing.
    bool is_complex;
} SavedArray;

typedef struct {
    const FileFormat *format;
    const SavedArray *arrays; // Their names differ, and a complex one has two lanes.
    size_t count;             // 1, unless the format holds several.
    FILE *file;               // The caller looks for write errors.
} Saving;

// Describes the open `dataset`, and leaves it fitted to `wanted`.
typedef bool FileReader(const FileFormat *format, Dataset *dataset, const Wanted *wanted,
                        Error *err);
typedef bool FileWriter(const Saving *saving, Error *err);

struct FileFormat {
    const char *ending;
    FileReader *read;
    FileWriter *write;
    bool holds_structs, holds_several;
    char separator; // Of a table's cells, as they are written.
};

// The format of `path`, if it is known and can hold `element`; else NULL.
const FileFormat *formats_find(const char *path, Element element, Error *err);

FileReader npy_read, npz_read, safetensors_read, raw_read, table_read, picture_file_read;
FileWriter npy_write, npz_write, safetensors_write, raw_write, table_write;
FileWriter png_file_write, jpeg_file_write, bmp_write, pgm_write, ppm_write;
