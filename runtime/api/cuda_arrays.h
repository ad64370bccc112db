// cuda_arrays.h: cudaArrays on a device that libcudart cannot drive. For use inside SERVE.
#pragma once
#include "runtime/memory/textures.h"

// A failure says what became of the handle.
cudaError_t cuda_arrays_find(uint64_t handle, HandleKind kind, Texture *found);
// Ends a handle of any kind, and an array's memory, once the work that may use it is done. Takes 0.
cudaError_t cuda_arrays_destroy(uint64_t handle, HandleKind kind);
cudaError_t cuda_arrays_check_format(struct cudaChannelFormatDesc format);
// Whether each side is within the device's attribute for it. An attribute of 0 allows no such axis.
bool cuda_arrays_fit(struct cudaExtent extent, const enum cudaDeviceAttr limits[3]);
