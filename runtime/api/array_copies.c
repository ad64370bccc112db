// A GPU's copies are libcudart's. On any other device an array is rows in memory, so each is a
// Transfer.
#include "runtime/api/array_copies.h"

#include "runtime/api/cuda_arrays.h"
#include "runtime/api/cudart.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// Gives the array's memory, if `extent` at `corner` lies inside it. Both count bytes along a row.
static cudaError_t find_box(const Texels *texels, struct cudaPos corner, struct cudaExtent extent,
                            struct cudaPitchedPtr *box) {
    size_t rows = MAX(texels->extent.height, 1), slices = MAX(texels->extent.depth, 1);
    *box = (struct cudaPitchedPtr){(void *)texels->address, texels->pitch, texels->pitch, rows};
    if (extent.width <= texels->pitch && corner.x <= texels->pitch - extent.width &&
        extent.height <= rows && corner.y <= rows - extent.height && extent.depth <= slices &&
        corner.z <= slices - extent.depth)
        return cudaSuccess;
    error_set(call_error(), ERROR_CUDA,
              "%zu bytes x %zu x %zu from (%zu, %zu, %zu) do not fit in a cudaArray of %zu bytes x "
              "%zu x %zu",
              extent.width, extent.height, extent.depth, corner.x, corner.y, corner.z,
              texels->pitch, rows, slices);
    return cudaErrorInvalidValue;
}

static size_t in_bytes(size_t count, const Texture *array) {
    return MIN(count, UINT32_MAX) * texel_bytes(array->texels.format);
}

cudaError_t array_copies_flatten(struct cudaMemcpy3DParms *copy) {
    struct {
        cudaArray_t *array;
        struct cudaPos *corner;
        struct cudaPitchedPtr *box;
    } sides[] = {{&copy->srcArray, &copy->srcPos, &copy->srcPtr},
                 {&copy->dstArray, &copy->dstPos, &copy->dstPtr}};
    size_t width = copy->extent.width, row_bytes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        Texture array;
        if (!*sides[i].array)
            continue;
        if (sides[i].box->ptr)
            return call_refuse_value("one side of the copy is both an array and a pointer");
        cudaError_t status = cuda_arrays_find((uint64_t)*sides[i].array, HANDLE_ARRAY, &array);
        if (status)
            return status;
        if (row_bytes && row_bytes != in_bytes(width, &array))
            return call_refuse_value("the two arrays' texels differ in size");
        copy->extent.width = row_bytes = in_bytes(width, &array);
        sides[i].corner->x = in_bytes(sides[i].corner->x, &array);
        if ((status = find_box(&array.texels, *sides[i].corner, copy->extent, sides[i].box)))
            return status;
        *sides[i].array = NULL;
    }
    return cudaSuccess;
}

// One side of a copy of one or two dimensions: a place in an array, or else plain memory.
typedef struct {
    bool is_array;
    const void *start; // Or the array.
    size_t pitch, x, y;
} Side;

#define IN_ARRAY(array, x, y) ((Side){true, array, 0, x, y})
#define PLAIN(start, pitch) ((Side){false, start, pitch, 0, 0})

// A copy that `wraps` is one run of bytes, which goes on from each row to the next.
static cudaError_t find_region(Side side, struct cudaExtent extent, bool wraps, Region *region) {
    *region = (Region){.start = side.start, .pitch = side.pitch};
    if (!side.is_array)
        return cudaSuccess;
    Texture array;
    struct cudaPitchedPtr box;
    struct cudaPos corner = {side.x, side.y, 0};
    cudaError_t status = cuda_arrays_find((uint64_t)side.start, HANDLE_ARRAY, &array);
    size_t pitch = array.texels.pitch;
    if (!status && wraps)
        extent =
            (struct cudaExtent){1, (MIN(extent.width, SIZE_MAX / 2) + side.x - 1) / pitch + 1, 1};
    if (!status && !(status = find_box(&array.texels, corner, extent, &box)))
        *region = (Region){.start = (char *)box.ptr + side.y * pitch + side.x, .pitch = pitch};
    return status;
}

static cudaError_t copy(Transfer transfer, Side to, Side from, size_t width, size_t height,
                        bool wraps, enum cudaMemcpyKind kind) {
    transfer.extent = (struct cudaExtent){width, height, 1};
    transfer.kind = kind;
    if (!width || !height)
        return cudaSuccess;
    if ((to.is_array && (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost)) ||
        (from.is_array && (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost)))
        return cudaErrorInvalidMemcpyDirection;
    cudaError_t status = find_region(to, transfer.extent, wraps, &transfer.to);
    if (!status)
        status = find_region(from, transfer.extent, wraps, &transfer.from);
    return status ? status : transfer_copy(&transfer);
}

static cudaError_t note_handed_on(Side to, cudaError_t status) {
    if (!status && !to.is_array && call_device()->runs_nvidia_libraries)
        transfer_note_unseen(to.start);
    return status;
}

// What follows `wraps` is the call's name and all its arguments.
#define SERVE_COPY(transfer, to, from, width, height, wraps, ...)                                  \
    SERVE(note_handed_on(                                                                          \
        to, HAND_ON(copy(transfer, to, from, width, height, wraps, kind), __VA_ARGS__)))

cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                                size_t spitch, size_t width, size_t height,
                                enum cudaMemcpyKind kind) {
    return SERVE_COPY(AT_ONCE, IN_ARRAY(dst, wOffset, hOffset), PLAIN(src, spitch), width, height,
                      false, cudaMemcpy2DToArray, dst, wOffset, hOffset, src, spitch, width, height,
                      kind);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset,
                                     const void *src, size_t spitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind, cudaStream_t stream) {
    return SERVE_COPY(QUEUED_ON(stream), IN_ARRAY(dst, wOffset, hOffset), PLAIN(src, spitch), width,
                      height, false, cudaMemcpy2DToArrayAsync, dst, wOffset, hOffset, src, spitch,
                      width, height, kind, stream);
}

cudaError_t cudaMemcpy2DFromArray(void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                                  size_t hOffset, size_t width, size_t height,
                                  enum cudaMemcpyKind kind) {
    return SERVE_COPY(AT_ONCE, PLAIN(dst, dpitch), IN_ARRAY(src, wOffset, hOffset), width, height,
                      false, cudaMemcpy2DFromArray, dst, dpitch, src, wOffset, hOffset, width,
                      height, kind);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *dst, size_t dpitch, cudaArray_const_t src,
                                       size_t wOffset, size_t hOffset, size_t width, size_t height,
                                       enum cudaMemcpyKind kind, cudaStream_t stream) {
    return SERVE_COPY(QUEUED_ON(stream), PLAIN(dst, dpitch), IN_ARRAY(src, wOffset, hOffset), width,
                      height, false, cudaMemcpy2DFromArrayAsync, dst, dpitch, src, wOffset, hOffset,
                      width, height, kind, stream);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                     cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                     size_t width, size_t height, enum cudaMemcpyKind kind) {
    return SERVE_COPY(AT_ONCE, IN_ARRAY(dst, wOffsetDst, hOffsetDst),
                      IN_ARRAY(src, wOffsetSrc, hOffsetSrc), width, height, false,
                      cudaMemcpy2DArrayToArray, dst, wOffsetDst, hOffsetDst, src, wOffsetSrc,
                      hOffsetSrc, width, height, kind);
}

cudaError_t cudaMemcpyToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                              size_t count, enum cudaMemcpyKind kind) {
    return SERVE_COPY(AT_ONCE, IN_ARRAY(dst, wOffset, hOffset), PLAIN(src, count), count, 1, true,
                      cudaMemcpyToArray, dst, wOffset, hOffset, src, count, kind);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                                   size_t count, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return SERVE_COPY(QUEUED_ON(stream), IN_ARRAY(dst, wOffset, hOffset), PLAIN(src, count), count,
                      1, true, cudaMemcpyToArrayAsync, dst, wOffset, hOffset, src, count, kind,
                      stream);
}

cudaError_t cudaMemcpyFromArray(void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                size_t count, enum cudaMemcpyKind kind) {
    return SERVE_COPY(AT_ONCE, PLAIN(dst, count), IN_ARRAY(src, wOffset, hOffset), count, 1, true,
                      cudaMemcpyFromArray, dst, src, wOffset, hOffset, count, kind);
}

cudaError_t cudaMemcpyFromArrayAsync(void *dst, cudaArray_const_t src, size_t wOffset,
                                     size_t hOffset, size_t count, enum cudaMemcpyKind kind,
                                     cudaStream_t stream) {
    return SERVE_COPY(QUEUED_ON(stream), PLAIN(dst, count), IN_ARRAY(src, wOffset, hOffset), count,
                      1, true, cudaMemcpyFromArrayAsync, dst, src, wOffset, hOffset, count, kind,
                      stream);
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                   cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                   size_t count, enum cudaMemcpyKind kind) {
    return SERVE_COPY(AT_ONCE, IN_ARRAY(dst, wOffsetDst, hOffsetDst),
                      IN_ARRAY(src, wOffsetSrc, hOffsetSrc), count, 1, true, cudaMemcpyArrayToArray,
                      dst, wOffsetDst, hOffsetDst, src, wOffsetSrc, hOffsetSrc, count, kind);
}
