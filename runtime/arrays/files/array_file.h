// array_file.h: arrays from files and to them. A UsageError from here names the file.
#pragma once
#include "runtime/arrays/files/formats.h"
#include "runtime/include/host/icuda/files.h"

// Makes the array on the current device. A failure leaves nothing allocated.
bool array_file_load(const IcudaArray *array, bool is_complex, IcudaFileName file, Site site,
                     uint64_t *address, Error *err);
// The caller has waited for the arrays' devices. A failure leaves what was at `path`.
bool array_file_save(const SavedArray *arrays, size_t count, const char *path, Error *err);
// Does `load` again, into the .bin file `to`. Fails if its file has changed since.
bool array_file_replay(const FileLoad *load, const char *to, Error *err);
