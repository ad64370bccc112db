// values.h: where the values in a function's code come from, and where they go. Its answers are
// guesses from the text, which take no account of the order of the instructions.
#pragma once
#include "runtime/shared/twin/facts.h"

enum { NEIGHBOUR_REACH = 256 }; // In instructions.

typedef struct Values Values;

// Borrows `code`.
Values *values_trace(const FunctionFacts *code);
void values_free(Values *values);
bool values_read_clock(const Values *values);

typedef enum { USE_COMPARED = 1, USE_STORED = 2, USE_COMPUTED = 4, USE_OTHER = 8 } Use;
// A bit for each thing that is done with what `target` holds, through `depth` steps of arithmetic.
unsigned values_uses(const Values *values, const PtxOperand *target, int depth);

typedef enum { IS_LOAD = 1, FROM_LOAD = 2, FROM_THREAD = 4, FROM_OTHER = 8 } Ingredient;
// A bit for each thing that `value` is made from, beside constants and the kernel's parameters.
// `load` may be NULL.
unsigned values_ingredients(const Values *values, const PtxOperand *value,
                            const CheckedAccess *load);
// Whether a setter of `value` is one of `opcodes`; with NULL for those, whether it has several.
bool values_is_set_by(const Values *values, const PtxOperand *value, const char *const *opcodes);
// The integer that the instruction at `index` always stores, or NULL.
const PtxOperand *values_stored_constant(const Values *values, size_t index);

// What the access adds its offset to.
const PtxOperand *values_base(const Values *values, const CheckedAccess *access);
bool values_are_alike(const PtxOperand *a, const PtxOperand *b);
// The plain access that is `distance` instructions from `index` and has the same base; or NULL.
const CheckedAccess *values_neighbour(const Values *values, size_t index, int distance);
// The element's read a little earlier (`direction` -1), or its write a little later (1); or NULL.
const CheckedAccess *values_meet_again(const Values *values, size_t index, int direction);
