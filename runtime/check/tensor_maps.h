// tensor_maps.h: what the tensor maps that cells have made stand for, since their bytes are the
// driver's secret. Safe from any thread.
#pragma once
#include <stdint.h>

#include "runtime/shared/error.h"

typedef struct {
    uint64_t address, box_bytes;
} TensorMap;

// As cuTensorMapEncodeTiled takes them. The first axis has no stride.
typedef struct {
    uint64_t address;
    unsigned element_bytes, rank;
    const uint64_t *sizes, *strides;
    const uint32_t *box, *steps;
} TensorShape;

// False, with an InvalidAccess, if the tensor starts in an allocation and ends beyond it.
bool tensor_maps_check(const TensorShape *shape, Error *err);
void tensor_maps_note(const void *bytes, const TensorShape *shape);
bool tensor_maps_find(const void *bytes, TensorMap *map);
