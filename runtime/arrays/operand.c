#include "runtime/arrays/operand.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/view.h"
#include "runtime/memory/memory.h"

static View shaped_view(const IcudaOperand *given, uint64_t length) {
    uint64_t extents[ALLOCATION_MAX_RANK] = {length};
    for (int axis = 1; axis < given->rank; axis++)
        extents[axis] = given->extents[axis];
    return view_dense((uintptr_t)given->address, element_from_cell(&given->element), given->rank,
                      extents, false);
}

// The type gives the shape, as far as the memory reaches.
static View allocated_view(const IcudaOperand *given, const Allocation *allocation) {
    uint64_t address = (uintptr_t)given->address;
    if (given->rank == 1 && !given->is_sized)
        return view_of_allocation(allocation, address, element_from_cell(&given->element));
    View view = shaped_view(given, given->is_sized ? given->extents[0] : UINT64_MAX);
    return view_cut_to_fit(&view, allocation);
}

// The length that the first index vouches for, as in `p[0:n]`; negative if it gives none.
static long double implied_length(const IcudaOperand *given) {
    const IcudaIndex *index = given->indices;
    if (given->index_count == 0 || index->start.value < 0 || index->stop.value < 0)
        return -1;
    if (!index->is_slice || index->step.value < 0)
        return index->start.is_left_out ? -1 : index->start.value + 1;
    return index->stop.is_left_out ? -1 : index->stop.value;
}

static bool is_mapped(const View *view) {
    uint64_t low, bytes;
    view_span(view, &low, &bytes);
    uint64_t into_page = low % (uint64_t)getpagesize();
    return !bytes || msync((void *)(uintptr_t)(low - into_page), bytes + into_page, MS_ASYNC) == 0;
}

static bool host_view(const IcudaOperand *given, View *view, Error *err) {
    long double length = given->is_sized ? given->extents[0] : implied_length(given);
    if (!given->address && !given->is_sized)
        return error_set(err, ERROR_USAGE, "%s is a null pointer", given->label);
    if (given->element.size == 0)
        return error_set(err, ERROR_USAGE, "%s points to host memory of no known type",
                         given->label);
    if (length < 0)
        return error_set(err, ERROR_USAGE,
                         "%s is a host pointer, whose length is unknown; give it as in name[0:n]",
                         given->label);
    *view = shaped_view(given, (uint64_t)fminl(length, 0x1p48L / given->element.size));
    return is_mapped(view) || error_set(err, ERROR_INVALID_ACCESS,
                                        "%s reaches outside the host's memory", given->label);
}

static bool refuse_unallocated(const IcudaOperand *given, Error *err) {
    const Allocation *freed = memory_find_freed((uintptr_t)given->address);
    if (!freed)
        return error_set(err, ERROR_INVALID_ACCESS, "%s lies outside every device allocation",
                         given->label);
    return error_set(err, ERROR_INVALID_ACCESS, "%s: this memory was freed%s%s", given->label,
                     freed->freed_where[0] ? " at " : "", freed->freed_where);
}

bool operand_resolve(const IcudaOperand *given, Operand *operand, Error *err) {
    uint64_t address = (uintptr_t)given->address;
    bool is_on_device = access_is_on_device(address);
    const Allocation *allocation = memory_find(address); // Pinned memory has one too.
    *operand = (Operand){given->label, .ordinal = OPERAND_ON_HOST};
    if (allocation)
        operand->view = allocated_view(given, allocation);
    else if (is_on_device)
        return refuse_unallocated(given, err);
    else if (!host_view(given, &operand->view, err))
        return false;
    if (is_on_device)
        operand->ordinal = allocation->device;
    return view_apply_indices(given->label, given->indices, given->index_count, &operand->view,
                              err) &&
           (!allocation || access_wait(allocation->device, err));
}

void operand_warn_of_unwritten(const Operand *operands, int count, Site site) {
    g_autoptr(GString) headline = g_string_new(NULL);
    g_auto(Unwritten) last = {0};
    for (const Operand *operand = operands; operand < operands + count; operand++) {
        Unwritten found = view_find_unwritten(&operand->view);
        if (!found.count)
            continue;
        g_autofree char *what = unwritten_describe(&found, operand->label);
        g_string_append_printf(headline, "%s%s", last.count ? "; " : "", what);
        unwritten_clear(&last);
        last = found;
    }
    if (last.count)
        unwritten_warn(&last, headline->str, site);
}
