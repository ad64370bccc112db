// substitutes.h: C library functions that work differently in a cell. Other libraries in the worker
// keep the real ones.
#pragma once
#include "runtime/worker/library.h"

void substitutes_apply(const Library *library);

typedef void AnyFunction(void);
typedef struct {
    const char *symbol;
    AnyFunction *function;
} Substitute;

// The same for the rows of `table`, which ends with a NULL symbol.
void substitutes_apply_table(const Library *library, const Substitute *table);
