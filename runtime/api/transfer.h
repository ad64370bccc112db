// transfer.h: copies and fills of any rank, held to the bounds of their allocations. The driver
// cannot do that, as it knows only the pages that allocations share. For use inside SERVE.
#pragma once
#include "runtime/api/call.h"

// Rows are `pitch` bytes apart, and slices `slice_pitch`.
typedef struct {
    const void *start;
    size_t pitch, slice_pitch;
} Region;

typedef struct {
    const char *call;
    Site site;
    Region to, from;
    struct cudaExtent extent; // Its width is in bytes.
    enum cudaMemcpyKind kind;
    bool async; // Otherwise it runs on the default stream, and waits where CUDA's would.
    cudaStream_t stream;
} Transfer;

cudaError_t transfer_copy(const Transfer *transfer);
// Takes no notice of `from` and `kind`.
cudaError_t transfer_fill(const Transfer *transfer, int byte);
