// array_copies.h: copies to and from cudaArrays. For use inside SERVE.
#pragma once
#include "runtime/api/transfer.h"

// Rewrites a copy that names cudaArrays, on a device that libcudart cannot drive, as one between
// pitched pointers whose positions and width are in bytes.
cudaError_t array_copies_flatten(struct cudaMemcpy3DParms *copy);
