// Copies between arrays of any strides, on the host and on GPUs.
#include <stdlib.h>
#include <string.h>

#include "package/bridge/bridge.h"

enum { WIDEST_ITEM_BYTES = 8, TILE = 8 };

static uint64_t count_of(const View *view) {
    uint64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= (uint64_t)view->shape[axis];
    return count;
}

// Adds an innermost axis to both, as a part of the last one if it goes on from that.
static void add_axis(View pair[2], int64_t length, const int64_t strides[2]) {
    int last = pair->rank - 1;
    if (length == 1)
        return;
    bool joins = last >= 0 && pair[0].stride_bytes[last] == length * strides[0] &&
                 pair[1].stride_bytes[last] == length * strides[1];
    for (int side = 0; side < 2; side++) {
        int axis = joins ? last : pair[side].rank++;
        pair[side].shape[axis] = joins ? pair[side].shape[axis] * length : length;
        pair[side].stride_bytes[axis] = strides[side];
    }
}

// The same copy with the fewest axes, and with items that are aligned and of at most 8 bytes. It
// has room for one more axis, since the caller's views have fewer than the most.
static void simplify(const View *to, const View *from, View pair[2]) {
    uint64_t bits = (uint64_t)to->data | (uint64_t)from->data | (uint64_t)to->item_bytes;
    for (int axis = 0; axis < to->rank; axis++)
        bits |= (uint64_t)(to->stride_bytes[axis] | from->stride_bytes[axis]);
    bits |= WIDEST_ITEM_BYTES;
    int64_t item = (int64_t)(bits & -bits);
    pair[0] = (View){to->data, to->device, .item_bytes = item};
    pair[1] = (View){from->data, from->device, .item_bytes = item};
    for (int axis = 0; axis < to->rank; axis++)
        add_axis(pair, to->shape[axis],
                 (int64_t[]){to->stride_bytes[axis], from->stride_bytes[axis]});
    add_axis(pair, to->item_bytes / item, (int64_t[]){item, item});
}

static bool is_dense(const View *view) {
    int64_t stride = view->item_bytes;
    for (int axis = view->rank - 1; axis >= 0; stride *= view->shape[axis--])
        if (view->stride_bytes[axis] != stride)
            return false;
    return true;
}

// On the host

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count, size_t bytes) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, bytes);
}

// Each size is a constant in a loop of its own.
static void copy_row(const View pair[2], char *to, const char *from) {
    int last = pair->rank - 1;
    int64_t to_step = pair[0].stride_bytes[last], from_step = pair[1].stride_bytes[last];
    int64_t count = pair->shape[last], item = pair->item_bytes;
    if (to_step == item && from_step == item)
        memcpy(to, from, (size_t)(count * item));
    else if (item == 8)
        copy_each(to, to_step, from, from_step, count, 8);
    else if (item == 4)
        copy_each(to, to_step, from, from_step, count, 4);
    else if (item == 2)
        copy_each(to, to_step, from, from_step, count, 2);
    else
        copy_each(to, to_step, from, from_step, count, 1);
}

static void copy_rows(const View pair[2], int axis, char *to, const char *from) {
    if (axis == pair->rank - 1) {
        copy_row(pair, to, from);
        return;
    }
    for (int64_t i = 0; i < pair->shape[axis]; i++)
        copy_rows(pair, axis + 1, to + i * pair[0].stride_bytes[axis],
                  from + i * pair[1].stride_bytes[axis]);
}

// On either, with both arrays there

// The axis along which a transposed array's items lie nearest, if it is worth tiles; else -1.
static int find_turned_axis(const View pair[2]) {
    int last = pair->rank - 1, turned = -1;
    if (pair->shape[last] < TILE || pair->rank + 2 > MOST_DIMENSIONS)
        return -1;
    for (const View *side = pair; side < pair + 2; side++)
        for (int axis = 0, nearest = last; axis < last; axis++)
            if (side->shape[axis] >= TILE &&
                labs(side->stride_bytes[axis]) < labs(side->stride_bytes[nearest]))
                turned = nearest = axis;
    return turned;
}

static const char *copy_items(const View pair[2]) {
    if (!count_of(pair))
        return NULL;
    if (pair->device != ON_HOST)
        return gpu_copy_items(&pair[0], &pair[1], count_of(pair));
    copy_rows(pair, 0, pair[0].data, pair[1].data);
    return NULL;
}

// A transposed array goes in square tiles, so that both sides use all of what memory gives them.
// What is left over along each of the two axes goes first.
static const char *copy_in_tiles(View pair[2]) {
    const int axes[] = {find_turned_axis(pair), pair->rank - 1};
    for (int i = 0; i < 2 && axes[0] >= 0; i++) {
        View edge[] = {pair[0], pair[1]};
        for (int side = 0, axis = axes[i]; side < 2; side++) {
            View *view = &pair[side];
            edge[side].shape[axis] %= TILE;
            edge[side].data += view->shape[axis] / TILE * TILE * view->stride_bytes[axis];
            view->shape[view->rank] = TILE;
            view->stride_bytes[view->rank++] = view->stride_bytes[axis];
            view->shape[axis] /= TILE;
            view->stride_bytes[axis] *= TILE;
        }
        const char *failure = copy_items(edge);
        if (failure)
            return failure;
    }
    return copy_items(pair);
}

// Between the host and a GPU

// Only dense arrays cross, so the one at `side` gets a dense stand-in beside it.
static const char *copy_through_stand_in(const View pair[2], int side, uint64_t bytes) {
    View dense = pair[side];
    int64_t stride = dense.item_bytes;
    for (int axis = dense.rank - 1; axis >= 0; stride *= dense.shape[axis--])
        dense.stride_bytes[axis] = stride;
    const char *failure = dense.device != ON_HOST        ? gpu_allocate(&dense, bytes)
                          : (dense.data = malloc(bytes)) ? NULL
                                                         : "the host is out of memory";
    if (failure)
        return failure;
    if (!(failure = bridge_copy(&dense, &pair[1])))
        failure = bridge_copy(&pair[0], &dense);
    if (dense.device == ON_HOST)
        free(dense.data);
    else
        gpu_free(&dense);
    return failure;
}

const char *bridge_copy(const View *to, const View *from) {
    uint64_t bytes = count_of(to) * (uint64_t)to->item_bytes;
    View pair[2];
    if (!bytes)
        return NULL;
    simplify(to, from, pair);
    bool are_dense = is_dense(&pair[0]) && is_dense(&pair[1]);
    if (!are_dense)
        return to->device == from->device ? copy_in_tiles(pair)
                                          : copy_through_stand_in(pair, is_dense(&pair[0]), bytes);
    if (to->device != ON_HOST || from->device != ON_HOST)
        return gpu_copy_bytes(to, from, bytes);
    memcpy(to->data, from->data, bytes);
    return NULL;
}
