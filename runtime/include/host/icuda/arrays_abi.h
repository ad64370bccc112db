// arrays_abi.h: the worker's calls behind arrays.h and results.h. Both C and C++ include it. A call
// that fails ends the cell.
#pragma once
#include "abi.h"
#include "fill.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { ICUDA_MAX_RANK = 4 };

// A size, or a place along an axis.
typedef struct {
    long double value; // It holds every 64-bit integer, signed or not, and every double.
    int is_left_out;
} IcudaExtent;

typedef struct {
    const char *name;
    IcudaElement element;
    char order; // 'C' or 'F'.
    size_t rank;
    const IcudaExtent *extents;
} IcudaArray;

typedef void IcudaFiller(void *context, void *data, const IcudaFillShape *shape);

// Each gives new device memory, whole and with its type and shape.
void *icuda_array_zeros(const IcudaArray *array);
// `values` are in row-major order, whatever the array's is.
void *icuda_array_listed(const IcudaArray *array, const void *values, size_t count);
// Stores a number from a list in the first lane of `entry`, and fails if it does not fit.
void icuda_array_fit_entry(IcudaElement element, long double value, void *entry);
// `fill` launches a kernel, whose configuration has been pushed.
void *icuda_array_filled(const IcudaArray *array, IcudaFiller *fill, void *context);
// Frees the array `old`, now that its variable holds `fresh`, unless it is another variable's.
void icuda_array_retire(const void *old, const void *fresh);

// NumPy's `start:stop:step`, or a plain index, which is `start`.
typedef struct {
    int is_slice;
    IcudaExtent start, stop, step;
} IcudaIndex;

// What a pointer or a C array leads to.
typedef struct {
    const char *label;
    const volatile void *address;
    IcudaElement element;
    int rank;
    size_t extents[ICUDA_MAX_RANK]; // The first is 0 where the type does not give it.
    int index_count;
    const IcudaIndex *indices;
    int element_takes_indices; // A pointer does, so more than the array has are no error.
} IcudaPointee;

typedef enum {
    ICUDA_NOT_AN_ARRAY, // It is not part of a device array, and nothing was shown.
    ICUDA_SHOWN,        // It is the cell's result.
    ICUDA_ONE_ELEMENT,  // The indices lead to the element in `part`, which is yet to be shown.
} IcudaOutcome;

typedef struct {
    const void *address;
    int indices_used;
} IcudaPart;

IcudaOutcome icuda_preview(const IcudaPointee *pointee, IcudaPart *part);
// Fails the cell: `label` has a slice, or more indices than its type takes, but is no array.
void icuda_refuse_indices(const char *label);

// An array that a magic names, on the host or a device. runtime/arrays/operand.h makes a view of
// it.
typedef struct {
    const char *label;
    const volatile void *address;
    IcudaElement element;
    int rank;     // 0 for one value.
    int is_sized; // Otherwise it is a pointer, and the first extent is unknown.
    size_t extents[ICUDA_MAX_RANK];
    int index_count;
    IcudaIndex indices[ICUDA_MAX_RANK];
} IcudaOperand;

// `plot` is as in %show, or "" for what suits the arrays.
void icuda_show(const IcudaOperand *given, size_t count, const char *plot);
// One array, as the cell's result.
void icuda_show_result(IcudaOperand given);

typedef struct {
    const char *file;
    int line;
    const volatile void *argument; // Its own address, which may be a top-level variable's.
} IcudaCall;

// Previews one frame of the animation that belongs to this call.
void icuda_show_frame(IcudaOperand operand, const char *plot, IcudaCall call);

// Fails the cell with a Mismatch unless the two agree. A tolerance may be left out.
void icuda_compare(IcudaOperand a, IcudaOperand b, IcudaExtent rtol, IcudaExtent atol);

// Whether host code must not read this address.
int icuda_is_on_device(const volatile void *address);
// Copies from host or device memory.
void icuda_fetch(void *to, const volatile void *from, size_t size);
// The size of the top-level variable at `address`; 0 if there is none.
size_t icuda_variable_size(const volatile void *address);

typedef enum {
    ICUDA_FORM_PLAIN, // Numbers as the element describes them; anything else by its type.
    ICUDA_FORM_CHAR,
    ICUDA_FORM_LONG_DOUBLE,
    ICUDA_FORM_I128,
    ICUDA_FORM_U128,
    ICUDA_FORM_ENUM,
    ICUDA_FORM_CUDA_ERROR,
    ICUDA_FORM_POINTER,
    ICUDA_FORM_C_STRING,
    ICUDA_FORM_STRUCT, // Plain data, which shows by member.
} IcudaForm;

// Any other result is text, put together by these.
void icuda_result_begin(void);
void icuda_result_add(const char *text);
void icuda_result_add_count(size_t count);
void icuda_result_add_string(const char *bytes, size_t size);
// `address` may be in device memory.
void icuda_result_add_value(IcudaForm form, IcudaElement element, const volatile void *address);
const char *icuda_result_text(void); // Borrowed.
void icuda_result_show(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
