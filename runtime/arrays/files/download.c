#include "runtime/arrays/files/download.h"

#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/files/dataset.h"
#include "runtime/arrays/scalars.h"
#include "runtime/base/running.h"

// One copy takes the gaps between elements too, if it is cheap or mostly of use.
enum { BLOCK_BYTES = 4 << 20, CHEAP_COPY_BYTES = 128 << 10, MOST_WASTE = 4 };

typedef bool BlockTaker(void *context, const char *bytes, size_t size, Error *err);

static View half_of(const View *view, int axis, int half) {
    uint64_t first = view->extents[axis] / 2;
    return half ? view_slice(view, axis, (int64_t)first, 1, view->extents[axis] - first)
                : view_slice(view, axis, 0, 1, first);
}

static int widest_axis(const View *view) {
    int widest = -1;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->extents[axis] > 1 &&
            (widest < 0 || ABS(view->stride_bytes[axis]) > ABS(view->stride_bytes[widest])))
            widest = axis;
    return widest;
}

static bool have_same_strides(const View *a, const View *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (a->extents[axis] > 1 && a->stride_bytes[axis] != b->stride_bytes[axis])
            return false;
    return true;
}

// `to` is in host memory, and has the shape of `from`.
static bool fetch(const View *to, const View *from, Error *err) {
    uint64_t low, span, count = view_count(from), size = from->element.size;
    view_span(from, &low, &span);
    if (span == count * size && have_same_strides(to, from))
        return access_read((void *)(uintptr_t)to->base, low, span, err);
    if (span > MAX(CHEAP_COPY_BYTES, MOST_WASTE * count * size)) {
        int axis = widest_axis(from);
        for (int half = 0; half < 2; half++) {
            View to_half = half_of(to, axis, half), from_half = half_of(from, axis, half);
            if (!running_may_continue(err) || !fetch(&to_half, &from_half, err))
                return false;
        }
        return true;
    }
    g_autofree char *copy = g_malloc(span);
    if (!access_read(copy, low, span, err))
        return false;
    for (uint64_t at = 0; at < count; at++)
        memcpy((void *)(uintptr_t)view_address(to, at), copy + (view_address(from, at) - low),
               size);
    return true;
}

static bool download_blocks(const View *view, BlockTaker *take, void *context, Error *err) {
    uint64_t count = view_count(view), bytes = count * view->element.size;
    if (bytes == 0)
        return true;
    if (bytes > BLOCK_BYTES && count > 1) {
        int axis = 0;
        while (view->extents[axis] == 1)
            axis++;
        View first = half_of(view, axis, 0), second = half_of(view, axis, 1);
        return download_blocks(&first, take, context, err) &&
               download_blocks(&second, take, context, err);
    }
    g_autofree char *block = g_malloc(bytes);
    View packed = view_dense((uintptr_t)block, view->element, view->rank, view->extents, false);
    return running_may_continue(err) && fetch(&packed, view, err) &&
           take(context, block, bytes, err);
}

static bool write_block(void *file, const char *bytes, size_t size, Error *err) {
    return fwrite(bytes, size, 1, file) || file_failure(err);
}

bool download_to_file(const View *view, bool column_major, FILE *file, Error *err) {
    View ordered = *view;
    for (int axis = 0; column_major && axis < view->rank; axis++) {
        ordered.extents[axis] = view->extents[view->rank - 1 - axis];
        ordered.stride_bytes[axis] = view->stride_bytes[view->rank - 1 - axis];
    }
    return download_blocks(&ordered, write_block, file, err);
}

typedef struct {
    IcudaScalar scalar;
    NumberTaker *take;
    void *context;
} Numbers;

static bool give_numbers(void *context, const char *bytes, size_t size, Error *err) {
    const Numbers *numbers = context;
    for (size_t at = 0; at < size; at += scalar_size(numbers->scalar))
        if (!running_may_continue(err) ||
            !numbers->take(numbers->context, scalar_read(numbers->scalar, bytes + at), err))
            return false;
    return true;
}

bool download_numbers(const View *view, NumberTaker *take, void *context, Error *err) {
    return download_blocks(view, give_numbers, &(Numbers){view->element.scalar, take, context},
                           err);
}
