// handles.h: the libraries' live handles, so that a stale or wild one gets a status. Safe from any
// thread, though what a handle holds is not.
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    HANDLE_BLAS,
    HANDLE_SOLVER,
    HANDLE_SOLVER_PARAMETERS,
    HANDLE_MATMUL,
    HANDLE_MATMUL_LAYOUT,
    HANDLE_MATMUL_OPERATION,
    HANDLE_MATMUL_PREFERENCE,
    HANDLE_FFT,
    HANDLE_GENERATOR,
    HANDLE_KINDS,
} HandleKind;

// Returns `bytes` of zeros that are known by `handle`, or by their own address if that is NULL.
void *handles_add(HandleKind kind, const void *handle, size_t bytes);
void *handles_find(HandleKind kind, const void *handle); // NULL if it is not live.
bool handles_remove(HandleKind kind, const void *handle);
