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
    bool async; // Otherwise it waits where CUDA's would.
    cudaStream_t stream;
} Transfer;

// The start of a Transfer, in the function of a runtime call.
#define AT_ONCE ((Transfer){.call = __func__, .site = CALL_SITE(), .stream = call_stream(NULL)})
#define QUEUED_ON(queue)                                                                           \
    ((Transfer){.call = __func__, .site = CALL_SITE(), .async = true, .stream = (queue)})

// A queued copy reads pageable memory before it returns, and any other when its turn comes.
cudaError_t transfer_copy(const Transfer *transfer);
// These read any source in one of those two ways, and wait for the stream if they must.
cudaError_t transfer_copy_reading_now(const Transfer *transfer);
cudaError_t transfer_copy_reading_in_order(const Transfer *transfer);
// libcudart is to copy from or to a cudaArray. `to` is the destination, or NULL for an array.
void transfer_note_unseen(const void *to);
// Takes no notice of `from` and `kind`.
cudaError_t transfer_fill(const Transfer *transfer, int byte);
