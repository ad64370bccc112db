#include "runtime/check/operands.h"

#include <inttypes.h>

#include "runtime/check/spots.h"
#include "runtime/device/stream_table.h"
#include "runtime/memory/memory.h"

bool operands_need_stream(const Routine *routine) {
    return routine->positions->pointers >= 0;
}

// With any other, the library does nothing or refuses the call.
static bool is_valid(const Extent *extent) {
    bool is_vector = extent->operand->shape == OPERAND_VECTOR;
    return extent_span_bytes(extent) > 0 && (is_vector || extent->lead >= extent->rows);
}

static char *describe(const Extent *extent, const char *name) {
    char **parameters = extent->routine->parameters;
    GString *text = g_string_new(NULL);
    if (extent->operand->shape == OPERAND_MATRIX)
        g_string_printf(text, "%s is %" PRId64 " x %" PRId64, name, extent->rows, extent->columns);
    else
        g_string_printf(text, "%s has %" PRId64 " elements", name, extent->columns);
    if (extent->at.lead >= 0)
        g_string_append_printf(text, ", with %s = %" PRId64, parameters[extent->at.lead],
                               extent->lead);
    if (extent->at.stride >= 0)
        g_string_append_printf(text, ", %s = %" PRId64, parameters[extent->at.stride],
                               extent->stride);
    if (extent->count > 1)
        g_string_append_printf(text, ", and batchCount = %" PRId64, extent->count);
    return g_string_free(text, false);
}

// `name` is what the call's own documentation calls the memory at `address`.
static bool check_extent(const Extent *extent, uint64_t address, const char *name, Error *err) {
    const Allocation *allocation = memory_find(address);
    size_t element_bytes = data_type_bytes(extent->type);
    double end =
        allocation ? (double)(address - allocation->address) + extent_span_bytes(extent) : 0;
    if (allocation ? end <= (double)allocation->size : !memory_find_freed(address))
        return true;
    Spot spot = allocation ? spots_at_end(allocation, end, element_bytes)
                           : spots_in_global(&(GlobalAccess){address, .bytes = element_bytes});
    g_autofree char *shape = describe(extent, name);
    g_autofree char *who = g_strconcat(extent->routine->name,
                                       extent->operand->is_written ? " writes" : " reads", NULL);
    spots_report_unchecked(who, spot, err);
    error_add_line(err, "  Its operand %s.", shape);
    return false;
}

// The pointers themselves are read only where no wait for them can change the program.
static bool check_pointers(Extent *extent, uint64_t address, cudaStream_t stream, Error *err) {
    const char *name = extent->routine->parameters[extent->at.pointers];
    Extent list = {.routine = extent->routine,
                   .operand = &(Operand){.shape = OPERAND_VECTOR},
                   .at = {.lead = -1, .stride = -1},
                   .rows = 1,
                   .columns = extent->count,
                   .lead = 1,
                   .count = 1,
                   .type = CUDA_R_64I};
    if (!check_extent(&list, address, name, err))
        return false;
    if (!memory_find(address) || stream_table_is_capturing() || stream_table_may_be_stuck())
        return true;
    g_autofree uint64_t *pointers = g_new(uint64_t, (size_t)list.columns);
    if (device_copy_now(pointers, (void *)address, (size_t)list.columns * sizeof address, stream))
        return true;
    extent->count = 1;
    for (int64_t i = 0; i < list.columns; i++) {
        if (check_extent(extent, pointers[i], name, err))
            continue;
        g_autofree char *element = g_strdup_printf("%s[%" PRId64 "]", name, i);
        return check_extent(extent, pointers[i], element, err);
    }
    return true;
}

bool operands_check(const Routine *routine, const uint64_t *arguments, cudaStream_t stream,
                    Error *err) {
    Extent extents[MOST_OPERANDS];
    size_t count = routine_measure(routine, arguments, extents);
    for (size_t i = 0; i < count; i++)
        if (!is_valid(&extents[i]))
            return true;
    for (Extent *extent = extents; extent < extents + count && !err->kind; extent++) {
        if (extent->at.data >= 0)
            check_extent(extent, arguments[extent->at.data], extent->operand->name, err);
        else
            check_pointers(extent, arguments[extent->at.pointers], stream, err);
    }
    return !err->kind;
}

bool operands_admit(const Routine *routine, const uint64_t *arguments, cudaStream_t stream) {
    Error err = {0};
    if (this_cell.check == CHECK_OFF || this_cell.is_repeating ||
        operands_check(routine, arguments, stream, &err))
        return true;
    running_add_place(&err, 0);
    error_add_line(&err, "  The call was not made: your arrays are as they were.");
    running_fail(&err);
    return false;
}
