// %compare: gives its two operands one shape, and reports on their comparison.
#include <math.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/compare/comparison_report.h"
#include "runtime/arrays/scalars.h"
#include "runtime/memory/memory.h"

static bool read_tolerance(const char *option, IcudaExtent given, double *value, Error *err) {
    *value = given.is_left_out ? TOLERANCE_DEFAULT : (double)given.value;
    return given.is_left_out || (*value >= 0 && isfinite(*value)) ||
           error_set(err, ERROR_USAGE, "%%compare: %s must be finite and at least 0, not %g",
                     option, *value);
}

static bool is_host_pointer(const IcudaOperand *given) {
    return !given->is_sized && given->index_count == 0 &&
           !access_is_on_device((uintptr_t)given->address);
}

// How many of `element` make one of `whole`: the lanes, where plain numbers stand for vectors.
static uint64_t lanes_in(const Element *whole, IcudaScalar scalar, int lanes) {
    return scalar != ICUDA_OPAQUE && lanes == 1 ? (uint64_t)whole->lanes : 1;
}

// A host pointer is taken to hold as much as the other operand.
static bool resolve_both(IcudaOperand *given, Operand *operands, Error *err) {
    bool is_pinned = memory_find((uintptr_t)given[1].address);
    int first = is_host_pointer(&given[0]) && (!is_host_pointer(&given[1]) || is_pinned);
    if (!operand_resolve(&given[first], &operands[first], err))
        return false;
    const View *known = &operands[first].view;
    IcudaOperand *other = &given[!first];
    if (is_host_pointer(other) && other->address && known->rank > 0) {
        other->is_sized = true;
        other->extents[0] = view_count(known) *
                            lanes_in(&known->element, other->element.scalar, other->element.lanes);
        for (int axis = 1; axis < other->rank; axis++)
            other->extents[0] /= MAX(other->extents[axis], 1);
    }
    return operand_resolve(other, &operands[!first], err);
}

// One value is repeated. A flat array is read as the other's memory is laid out, so that a copy
// made with cudaMemcpy agrees.
static View spread(const View *plain, const View *shaped) {
    View view = view_dense(plain->base, (Element){.size = 1}, shaped->rank, shaped->extents,
                           view_is_column_major(shaped));
    view.element = plain->element;
    for (int axis = 0; axis < view.rank; axis++)
        view.stride_bytes[axis] *= plain->rank ? plain->stride_bytes[0] : 0;
    return view;
}

// Against plain numbers, a vector's lanes are one more dimension.
static void unfold_lanes(View *vectors, const View *other) {
    Element *element = &vectors->element;
    uint64_t lanes = lanes_in(element, other->element.scalar, other->element.lanes);
    if (lanes < 2 || vectors->rank == ALLOCATION_MAX_RANK ||
        view_count(vectors) * lanes != view_count(other))
        return;
    element->size = scalar_size(element->scalar);
    element->lanes = 1;
    vectors->extents[vectors->rank] = lanes;
    vectors->stride_bytes[vectors->rank++] = (int64_t)element->size;
}

static bool match_shapes(Operand *operands, Error *err) {
    View *a = &operands[0].view, *b = &operands[1].view;
    g_autofree char *left = view_spell(a), *right = view_spell(b);
    unfold_lanes(a, b);
    unfold_lanes(b, a);
    View *plain = a->rank < b->rank ? a : b, *shaped = plain == a ? b : a;
    if (plain->rank == 0 || (plain->rank == 1 && view_count(a) == view_count(b)))
        *plain = spread(plain, shaped);
    return view_has_shape_of(a, b) ||
           error_set(err, ERROR_MISMATCH, "the shapes differ: %s is %s, and %s is %s",
                     operands[0].label, left, operands[1].label, right);
}

static bool compare(IcudaOperand *given, IcudaExtent rtol, IcudaExtent atol, Error *err) {
    Tolerance tolerance;
    Operand operands[2];
    g_auto(Comparison) comparison = {0};
    return read_tolerance("--rtol", rtol, &tolerance.rtol, err) &&
           read_tolerance("--atol", atol, &tolerance.atol, err) &&
           resolve_both(given, operands, err) && match_shapes(operands, err) &&
           comparison_run(&operands[0].view, &operands[1].view, tolerance, &comparison, err) &&
           comparison_report(operands, &comparison, err);
}

void icuda_compare(IcudaOperand a, IcudaOperand b, IcudaExtent rtol, IcudaExtent atol) {
    Error err = {0};
    if (compare((IcudaOperand[]){a, b}, rtol, atol, &err))
        return;
    if (err.kind == ERROR_MISMATCH || err.kind == ERROR_USAGE)
        running_add_place(&err, SITE_OF_CALLER());
    running_fail(&err);
}
