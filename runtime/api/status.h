// status.h: what each cudaError_t is called, and what it means for a cell.
#pragma once
#include <driver_types.h>

#include "runtime/shared/error.h"

// As cudaGetErrorName and cudaGetErrorString give them, with or without a device.
const char *status_name(cudaError_t status);
const char *status_text(cudaError_t status);
ErrorKind status_kind(cudaError_t status);
// Whether it leaves the context unusable for the rest of the process.
bool status_is_fatal(cudaError_t status);
// Tells runtime/launch/kernel_fault.h of such a status, and ignores any other.
void status_note_if_fatal(cudaError_t status);
