// last_error.h: the errors that cudaGetLastError has not collected. As in CUDA, each thread has its
// own last status; the report that is kept for it is that of its first uncollected failure.
#pragma once
#include <driver_types.h>
#include <stdint.h>

#include "runtime/shared/error.h"

// Makes `status` this thread's last. True if it has no report yet: follow with last_error_keep.
bool last_error_set(cudaError_t status);
void last_error_keep(cudaError_t status, Error *report); // Takes it.

cudaError_t last_error_peek(void);
cudaError_t last_error_collect(void);
// Collects for all threads. False, with the oldest report, if there was one.
bool last_error_collect_all(Error *err);
// The fault that has made the context unusable, which no collecting clears; or cudaSuccess.
cudaError_t last_error_fatal(void);
void last_error_clear_fatal(void); // For when the device has recovered.

// As api_error_mark and api_take_error.
uint64_t last_error_mark(void);
bool last_error_collect_since(uint64_t mark, Error *err);
