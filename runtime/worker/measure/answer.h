// answer.h: the arrays as a sweep's reference left them, against which its other variants are held.
#pragma once
#include "runtime/arrays/compare/comparison.h"

typedef struct {
    const char *key; // What tells it from the others, from one variant to the next.
    const char *name;
    const Allocation *allocation;
    const json_t *element; // That of a pointer to it (runtime/base/variables.h), or NULL.
} Output;

View answer_view(const Output *output);

// In both, the caller has waited for the devices.
bool answer_keep(const Output *output, Error *err);
// Fails with a Mismatch. Passes an output that the reference lacked, or had in another length:
// that is a variant's scratch space.
bool answer_check(const Output *output, Tolerance tolerance, Error *err);
void answer_forget(void);
