// The previews that a cell asks for: by %show, or by a last line that is an array or a pointer.
#include "runtime/arrays/access.h"
#include "runtime/arrays/preview/preview.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/arrays/view.h"
#include "runtime/include/host/icuda/arrays_abi.h"
#include "runtime/memory/memory.h"

enum { MOST_SHOWN = 8 }; // A picture has this many colours.

static View view_of_pointee(const IcudaPointee *pointee, const Allocation *allocation) {
    uint64_t address = (uintptr_t)pointee->address;
    Element element = element_from_cell(&pointee->element);
    if (pointee->rank == 1 && pointee->extents[0] == 0)
        return view_of_allocation(allocation, address, element);

    // The type gives the shape, as far as the memory reaches.
    uint64_t extents[ALLOCATION_MAX_RANK] = {pointee->extents[0] ? pointee->extents[0]
                                                                 : UINT64_MAX};
    for (int axis = 1; axis < pointee->rank; axis++)
        extents[axis] = pointee->extents[axis];
    View view = view_dense(address, element, pointee->rank, extents, false);
    return view_cut_to_fit(&view, allocation);
}

static bool show_operand(const Operand *operand, Error *err) {
    return preview_show(operand, 1, "", true, NULL, err);
}

static bool show_freed(const IcudaPointee *pointee, const Allocation *freed, const View *view,
                       Error *err) {
    g_autofree char *was = view_spell(view);
    g_autofree char *text =
        g_strdup_printf("%s: this memory, once %s, was freed%s%s", pointee->label, was,
                        freed->freed_where[0] ? " at " : "", freed->freed_where);
    if (pointee->index_count > 0)
        return error_set(err, ERROR_INVALID_ACCESS, "%s", text);
    return show_figures(&(Ask){ASK_SHOW_TEXT, .show = {true, .text = text}}, err);
}

// From the middle of an array, a negative index means what it does in C.
static bool looks_backwards(const IcudaPointee *pointee, const Allocation *allocation) {
    return pointee->index_count > 0 && !pointee->indices->is_slice &&
           pointee->indices->start.value < 0 && pointee->extents[0] == 0 &&
           (uintptr_t)pointee->address != allocation->address;
}

// Whether the first `rank` indices pick one element, and that takes the rest.
static bool indices_reach_element(const IcudaPointee *pointee, int rank) {
    for (int i = 0; i < rank; i++)
        if (pointee->indices[i].is_slice)
            return false;
    return pointee->element_takes_indices;
}

static IcudaOutcome preview(const IcudaPointee *pointee, IcudaPart *part, Site site, Error *err) {
    uint64_t address = (uintptr_t)pointee->address;
    if (!access_is_on_device(address))
        return ICUDA_NOT_AN_ARRAY;
    const Allocation *live = memory_find(address);
    const Allocation *allocation = live ? live : memory_find_freed(address);
    if (!allocation || looks_backwards(pointee, allocation))
        return ICUDA_NOT_AN_ARRAY;

    View view = view_of_pointee(pointee, allocation);
    if (!live) {
        show_freed(pointee, allocation, &view, err);
        return ICUDA_SHOWN;
    }
    int count = pointee->index_count;
    if (count > view.rank && indices_reach_element(pointee, view.rank))
        count = view.rank;
    if (!view_apply_indices(pointee->label, pointee->indices, count, &view, err))
        return ICUDA_SHOWN;
    Operand operand = {pointee->label, view, allocation->device};
    if (view.rank == 0) {
        operand_warn_of_unwritten(&operand, 1, site);
        *part = (IcudaPart){(const void *)(uintptr_t)view.base, count};
        return ICUDA_ONE_ELEMENT;
    }
    if (access_wait(allocation->device, err))
        show_operand(&operand, err);
    return ICUDA_SHOWN;
}

IcudaOutcome icuda_preview(const IcudaPointee *pointee, IcudaPart *part) {
    Error err = {0};
    IcudaOutcome outcome = preview(pointee, part, SITE_OF_CALLER(), &err);
    if (err.kind != ERROR_NONE)
        running_fail(&err);
    return outcome;
}

void icuda_show_result(IcudaOperand given) {
    Error err = {0};
    Operand operand;
    if (!operand_resolve(&given, &operand, &err) || !show_operand(&operand, &err))
        running_fail(&err);
}

static bool show_together(const IcudaOperand *given, size_t count, const char *plot, Error *err) {
    if (count > MOST_SHOWN)
        return error_set(err, ERROR_USAGE, "%%show takes %d arrays at most", MOST_SHOWN);
    Operand operands[MOST_SHOWN];
    for (size_t i = 0; i < count; i++)
        if (!operand_resolve(&given[i], &operands[i], err))
            return false;
    return preview_show(operands, count, plot, false, NULL, err);
}

void icuda_show(const IcudaOperand *given, size_t count, const char *plot) {
    Error err = {0};
    if (!show_together(given, count, plot, &err))
        running_fail(&err);
}

void icuda_refuse_indices(const char *label) {
    Error err = {0};
    error_set(
        &err, ERROR_USAGE,
        "%s: only an array takes slices, and only a device array more indices than its type has",
        label);
    running_fail(&err);
}
