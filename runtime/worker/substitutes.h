// substitutes.h: C library functions that work differently in a cell. Other libraries in the worker
// keep the real ones.
#pragma once
#include "runtime/worker/library.h"

void substitutes_apply(const Library *library);
// For memory that is about to go to a system call, which would fail on a page that
// runtime/check/unawaited.h has protected.
void substitutes_touch(const void *bytes, size_t size);

typedef void AnyFunction(void);
typedef struct {
    const char *symbol;
    AnyFunction *function;
} Substitute;

// The same for the rows of `table`, which ends with a NULL symbol.
void substitutes_apply_table(const Library *library, const Substitute *table);

// Its function for `symbol`, or NULL.
static inline void *substitutes_find(const Substitute *table, const char *symbol) {
    while (table->symbol && !g_str_equal(table->symbol, symbol))
        table++;
    return (void *)(uintptr_t)table->function;
}
