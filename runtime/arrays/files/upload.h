// upload.h: fills device memory from a dataset. Several threads each read a chunk into pinned
// memory and copy it, so that reads overlap each other and the copies.
#pragma once
#include "runtime/arrays/files/dataset.h"

// `dataset` is fitted to `wanted`, and `address` is a dense array of its shape on the current
// device. Fails on a value that does not fit, or an interrupt, with no copy left in flight.
bool upload_dataset(Dataset *dataset, const Wanted *wanted, uint64_t address, Error *err);
