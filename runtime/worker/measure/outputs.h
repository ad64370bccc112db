// outputs.h: the arrays as a sweep's reference left them, against which its other variants are
// held.
#pragma once
#include "runtime/arrays/compare/comparison.h"

typedef struct {
    const char *key; // What tells it from the others, from one variant to the next.
    const char *name;
    const Allocation *allocation;
    Element element; // That of a pointer to it, or zeros.
} Output;

View outputs_view(const Output *output);

// In both, the caller has waited for the devices.
bool outputs_keep(const Output *output, Error *err);
// Fails with a Mismatch. Passes an output that the reference lacked, or had in another length:
// that is a variant's scratch space.
bool outputs_check(const Output *output, Tolerance tolerance, Error *err);
void outputs_forget(void);
