// The runtime API's batches of copies. A batch promises no order, so it is its copies in turn, each
// checked as any other is.
#include "runtime/api/cudart.h"
#include "runtime/api/transfer.h"

#if CUDART_VERSION >= 12080

static cudaError_t check_stream(cudaStream_t stream) {
    return stream && stream != cudaStreamLegacy
               ? cudaSuccess
               : call_refuse_value("a batch cannot be on the legacy default stream");
}

static cudaError_t check_order(enum cudaMemcpySrcAccessOrder order) {
    return order >= cudaMemcpySrcAccessOrderStream && order <= cudaMemcpySrcAccessOrderAny
               ? cudaSuccess
               : call_refuse_value("each copy needs a srcAccessOrder");
}

static cudaError_t copy_one(Transfer transfer, enum cudaMemcpySrcAccessOrder order) {
    transfer.kind = cudaMemcpyDefault;
    return order == cudaMemcpySrcAccessOrderDuringApiCall ? transfer_copy_reading_now(&transfer)
           : order == cudaMemcpySrcAccessOrderStream ? transfer_copy_reading_in_order(&transfer)
                                                     : transfer_copy(&transfer);
}

static cudaError_t blame(cudaError_t status, size_t index, size_t *failed) {
    if (failed)
        *failed = status ? index : SIZE_MAX;
    return status;
}

// Plain copies

typedef struct {
    void *const *to;
    const void *const *from;
    const size_t *bytes;
    size_t count;
    const struct cudaMemcpyAttributes *attributes;
    const size_t *firsts; // For each of those, the first copy that it is for.
    size_t attribute_count;
} Batch;

static cudaError_t check_batch(const Batch *batch) {
    if (!batch->to || !batch->from || !batch->bytes || !batch->attributes || !batch->firsts ||
        !batch->attribute_count)
        return cudaErrorInvalidValue;
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; !status && i < batch->attribute_count; i++) {
        size_t first = batch->firsts[i];
        status = first >= batch->count || (i ? first <= batch->firsts[i - 1] : first != 0)
                     ? call_refuse_value(
                           "attrsIdxs must rise from 0, and stay below the count of copies")
                     : check_order(batch->attributes[i].srcAccessOrder);
    }
    return status;
}

static cudaError_t copy_batch(Transfer transfer, const Batch *batch, size_t *failed) {
    cudaError_t status = check_stream(transfer.stream);
    if (status || (status = check_batch(batch)))
        return blame(status, SIZE_MAX, failed);
    size_t i = 0;
    for (size_t group = 0; !status && i < batch->count; i++) {
        group += group + 1 < batch->attribute_count && batch->firsts[group + 1] == i;
        transfer.to = (Region){.start = batch->to[i]};
        transfer.from = (Region){.start = batch->from[i]};
        transfer.extent = (struct cudaExtent){batch->bytes[i], 1, 1};
        status = copy_one(transfer, batch->attributes[group].srcAccessOrder);
    }
    return blame(status, i - 1, failed);
}

// Boxes

static Region region_of(const struct cudaMemcpy3DOperand *operand, struct cudaExtent extent) {
    size_t pitch = operand->op.ptr.rowLength ? operand->op.ptr.rowLength : extent.width;
    size_t rows = operand->op.ptr.layerHeight ? operand->op.ptr.layerHeight : extent.height;
    return (Region){operand->op.ptr.ptr, pitch, pitch * rows};
}

static bool holds(const struct cudaMemcpy3DOperand *operand, struct cudaExtent extent) {
    Region region = region_of(operand, extent);
    return operand->type == cudaMemcpyOperandTypePointer && region.pitch >= extent.width &&
           region.slice_pitch >= region.pitch * extent.height;
}

static cudaError_t hand_on(struct cudaMemcpy3DBatchOp *copy, cudaStream_t stream) {
    if (!call_device()->runs_nvidia_libraries)
        error_set(call_error(), ERROR_UNSUPPORTED,
                  "cudaMemcpy3DBatchAsync needs a GPU to copy a cudaArray; use cudaMemcpy3DAsync");
    transfer_note_unseen(copy->dst.type == cudaMemcpyOperandTypePointer ? copy->dst.op.ptr.ptr
                                                                        : NULL);
#if CUDART_VERSION >= 13000
    return CUDART(cudaMemcpy3DBatchAsync, 1, copy, 0, stream);
#else
    return CUDART(cudaMemcpy3DBatchAsync, 1, copy, &(size_t){0}, 0, stream);
#endif
}

static cudaError_t copy_box(Transfer transfer, struct cudaMemcpy3DBatchOp *copy) {
    if (copy->src.type == cudaMemcpyOperandTypeArray ||
        copy->dst.type == cudaMemcpyOperandTypeArray)
        return hand_on(copy, transfer.stream);
    struct cudaExtent extent = transfer.extent = copy->extent;
    if (!extent.width || !extent.height || !extent.depth)
        return call_refuse_value("a copy's width, height and depth cannot be 0");
    if (!holds(&copy->src, extent) || !holds(&copy->dst, extent))
        return call_refuse_value(
            "an operand needs a type, and rows and layers that hold the extent");
    transfer.to = region_of(&copy->dst, extent);
    transfer.from = region_of(&copy->src, extent);
    cudaError_t status = check_order(copy->srcAccessOrder);
    return status ? status : copy_one(transfer, copy->srcAccessOrder);
}

static cudaError_t copy_boxes(Transfer transfer, struct cudaMemcpy3DBatchOp *copies, size_t count,
                              unsigned long long flags, size_t *failed) {
    cudaError_t status =
        !copies || !count || flags ? cudaErrorInvalidValue : check_stream(transfer.stream);
    size_t i = 0;
    while (!status && i < count)
        status = copy_box(transfer, &copies[i++]);
    return blame(status, i ? i - 1 : SIZE_MAX, failed);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemcpyBatchAsync(void *const *dsts, const void *const *srcs, const size_t *sizes,
                                 size_t count, struct cudaMemcpyAttributes *attrs,
                                 size_t *attrsIdxs, size_t numAttrs, cudaStream_t stream) {
    Batch batch = {dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs};
    return SERVE(copy_batch(QUEUED_ON(stream), &batch, NULL));
}

cudaError_t cudaMemcpy3DBatchAsync(size_t numOps, struct cudaMemcpy3DBatchOp *opList,
                                   unsigned long long flags, cudaStream_t stream) {
    return SERVE(copy_boxes(QUEUED_ON(stream), opList, numOps, flags, NULL));
}
#else
cudaError_t cudaMemcpyBatchAsync(void **dsts, void **srcs, size_t *sizes, size_t count,
                                 struct cudaMemcpyAttributes *attrs, size_t *attrsIdxs,
                                 size_t numAttrs, size_t *failIdx, cudaStream_t stream) {
    Batch batch = {dsts, (const void *const *)srcs, sizes, count, attrs, attrsIdxs, numAttrs};
    return SERVE(copy_batch(QUEUED_ON(stream), &batch, failIdx));
}

cudaError_t cudaMemcpy3DBatchAsync(size_t numOps, struct cudaMemcpy3DBatchOp *opList,
                                   size_t *failIdx, unsigned long long flags, cudaStream_t stream) {
    return SERVE(copy_boxes(QUEUED_ON(stream), opList, numOps, flags, failIdx));
}
#endif

#endif
