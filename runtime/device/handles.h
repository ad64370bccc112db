// handles.h: the streams and events that cell code has made, so that a program's cudaDeviceReset
// can end them. The device keeps an ended one, so that a stale handle never means a new one. Safe
// from any thread.
#pragma once
#include <driver_types.h>

#include "runtime/shared/error.h"

void handles_add(const void *handle, int ordinal);
void handles_remove(const void *handle);
void handles_end_all(int ordinal);
// cudaErrorInvalidResourceHandle, with the reason in `err`, if `handle` has been ended.
cudaError_t handles_check(const void *handle, Error *err);
