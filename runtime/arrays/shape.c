#include "runtime/arrays/shape.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/arrays/scalars.h"
#include "runtime/base/variables.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

uint64_t shape_count(const ArrayLayout *layout) {
    uint64_t count = 1;
    for (int axis = 0; axis < layout->rank; axis++)
        count *= layout->shape[axis];
    return count;
}

static const char *fault_of_size(long double size) {
    if (size != floorl(size))
        return "is not a whole number";
    if (size < 0)
        return "is negative";
    return size > INT64_MAX ? "is too large" : NULL;
}

static bool refuse_size(const IcudaArray *array, long double size, Error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    scalar_append_as_written(text, size);
    return error_set(err, ERROR_USAGE, "%%array %s: the size %s %s", array->name, text->str,
                     fault_of_size(size));
}

// A size that is left out reads as 1.
static bool read_sizes(const IcudaArray *array, ArrayLayout *layout, Error *err) {
    int64_t bytes = (int64_t)layout->element_size;
    for (int axis = 0; axis < layout->rank; axis++) {
        long double size = array->extents[axis].is_left_out ? 1 : array->extents[axis].value;
        if (fault_of_size(size))
            return refuse_size(array, size, err);
        layout->shape[axis] = (uint64_t)size;
        if (__builtin_mul_overflow(bytes, MAX((int64_t)size, 1), &bytes))
            return error_set(err, ERROR_USAGE,
                             "%%array %s is too large: its size in bytes overflows 64 bits",
                             array->name);
    }
    return true;
}

static bool infer_size(const IcudaArray *array, const size_t *listed, ArrayLayout *layout,
                       Error *err) {
    bool has_inferred = false;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (!array->extents[axis].is_left_out)
            continue;
        if (!listed || has_inferred)
            return error_set(err, ERROR_USAGE,
                             "%%array %s needs its sizes: only a list of values can supply one",
                             array->name);
        uint64_t others = shape_count(layout);
        layout->shape[axis] = others ? divide_up(*listed, others) : 0;
        has_inferred = true;
    }
    return true;
}

bool shape_resolve(const IcudaArray *array, const size_t *listed, ArrayLayout *layout, Error *err) {
    if (array->rank < 1 || array->rank > ALLOCATION_MAX_RANK)
        return error_set(err, ERROR_USAGE, "%%array %s has %zu dimensions; it may have 1 to %d",
                         array->name, array->rank, ALLOCATION_MAX_RANK);
    *layout = (ArrayLayout){
        .rank = (int)array->rank,
        .column_major = array->order == 'F',
        .element_size = array->element.size,
        .scalar = array->element.scalar,
        .lanes = array->element.lanes,
    };
    g_autofree char *type = variables_spell_type(array->element.type_name, false);
    g_strlcpy(layout->type, type, sizeof layout->type);
    if (!read_sizes(array, layout, err) || !infer_size(array, listed, layout, err))
        return false;

    uint64_t count = shape_count(layout);
    if (listed && *listed != count)
        return error_set(err, ERROR_USAGE,
                         "%%array %s has %" PRIu64 " element%s, but its list has %zu value%s",
                         array->name, count, text_plural(count), *listed, text_plural(*listed));
    return true;
}
