// array_file.h: arrays from files and to them. A UsageError from here names the file.
#pragma once
#include "runtime/arrays/files/dataset.h"
#include "runtime/include/host/icuda/arrays_abi.h"

// Makes the array on the current device. A failure leaves nothing allocated.
bool array_file_load(const IcudaArray *array, bool is_complex, const char *path, Site site,
                     uint64_t *address, Error *err);
// The caller has waited for the view's device. A failure leaves what was at `path`.
bool array_file_save(const View *view, bool is_complex, const char *path, Error *err);
// Does `load` again, into the .bin file `to`. Fails if its file has changed since.
bool array_file_replay(const FileLoad *load, const char *to, Error *err);
