// dataset.h: numbers that lie in a file at fixed strides. A binary format is one as it stands, and
// a member of a zip file is one as it is unpacked; the others are decoded into a temporary file, so
// that no load needs much host memory.
#pragma once
#include <stdio.h>

#include "runtime/arrays/view.h"

enum { DATASET_MAX_RANK = 8, DEFLATE_BEST_RATIO = 1032 };

// The array that a file is to fill.
typedef struct {
    Element element;
    bool is_complex, column_major;
    int rank;
    int64_t extents[ALLOCATION_MAX_RANK]; // -1 where it is left out.
    const char *name, *member; // Its variable's name, and the one that load() gave or "".
} Wanted;

typedef struct {
    FILE *file;
    uint64_t file_bytes, offset; // The offset of the first number.
    bool is_stream;              // The file can only be read on, from the first number.
    IcudaScalar scalar;
    bool is_swapped; // Big-endian.
    int rank;
    uint64_t extents[DATASET_MAX_RANK], stride_bytes[DATASET_MAX_RANK];
    bool is_complex; // The last axis is the real and the imaginary part.
    bool is_table;   // Rows may stand for several axes, and columns hold lanes side by side.
} Dataset;

// Opens a regular file, of which nothing more is known yet. Close the dataset even if this fails.
bool dataset_open(Dataset *dataset, const char *path, Error *err);
void dataset_close(Dataset *dataset);
// A new temporary file that has no name; NULL if there is none to be had.
FILE *dataset_spool(Error *err);
// Takes `spool` in place of the dataset's file.
bool dataset_adopt(Dataset *dataset, FILE *spool, Error *err);
// Reads the next bytes of a stream. The read that ends it fails if its checksum is wrong.
bool dataset_read_stream(const Dataset *dataset, void *to, size_t size, Error *err);
// Fails if a read of the stream has.
bool dataset_check_stream(const Dataset *dataset, Error *err);
// Replaces a stream by a temporary file of its numbers.
bool dataset_spool_stream(Dataset *dataset, Error *err);
// Sets strides with no gaps. Gives the bytes that they span, or UINT64_MAX on overflow.
uint64_t dataset_pack(Dataset *dataset, bool column_major);
// Makes each number of a packed dataset a complex one's two parts.
void dataset_add_parts_axis(Dataset *dataset);

// Leaves one axis for each of the array's and a last one for its lanes, or says how the shapes
// differ. A real number for a complex element has one lane.
bool dataset_fit(Dataset *dataset, const Wanted *wanted, Error *err);
// Replaces the first axis, of `count` items, by the array's first `axes`. Sets no strides.
bool dataset_split(Dataset *dataset, const Wanted *wanted, int axes, Error *err);

// Sets a UsageError with errno's text. Returns false.
bool file_failure(Error *err);
// Sets a UsageError for a spool that is full. Returns false.
bool spool_failure(Error *err);
