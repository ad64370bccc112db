// view.h: a strided window on an array's memory.
#pragma once
#include "runtime/api/unwritten.h"
#include "runtime/include/host/icuda/arrays_abi.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"
#include "runtime/shared/messages.h"

// Its `type` lasts, and is as the user would write it.
Element element_from_cell(const IcudaElement *given);

// Element [i][j] is at base + i * stride_bytes[0] + j * stride_bytes[1]. Rank 0 is one element.
typedef struct {
    uint64_t base;
    Element element;
    int rank;
    uint64_t extents[ALLOCATION_MAX_RANK];
    int64_t stride_bytes[ALLOCATION_MAX_RANK];
    const GArray *left_out; // NULL, or the Stretches whose elements a preview passes over.
} View;

// Memory with no gaps.
View view_dense(uint64_t base, Element element, int rank, const uint64_t *extents,
                bool column_major);
// What a pointer to `element` at `address` sees of `allocation`: its shape, from its start, if the
// element fits that; otherwise all that lies ahead, flat.
View view_of_allocation(const Allocation *allocation, uint64_t address, Element element);
// As many rows of `view`, which is dense and row-major, as lie within `allocation`.
View view_cut_to_fit(const View *view, const Allocation *allocation);

uint64_t view_count(const View *view);
bool view_is_column_major(const View *view);
bool view_has_shape_of(const View *view, const View *other);
// The address of the element that is `position`th in row-major order.
uint64_t view_address(const View *view, uint64_t position);
// The range of addresses that the elements lie in.
void view_span(const View *view, uint64_t *low, uint64_t *bytes);
// The part at `index` along `axis`, which it lacks.
View view_pick(const View *view, int axis, uint64_t index);
// The `count` places start, start + step, ... along `axis`. All must be in range.
View view_slice(const View *view, int axis, int64_t start, int64_t step, uint64_t count);

Lattice view_lattice(const View *view);
Unwritten view_find_unwritten(const View *view);

char *view_spell(const View *view); // "float[3][4]"

// NumPy's indices and slices, applied to a view.

// Narrows `view`. A negative place counts from the end. A slice is cut to fit, but an index out of
// range, a step of 0 or more indices than dimensions is a UsageError about `label`.
bool view_apply_indices(const char *label, const IcudaIndex *indices, int count, View *view,
                        Error *err);
