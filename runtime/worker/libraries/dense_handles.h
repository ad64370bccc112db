// dense_handles.h: all of cuBLAS and cuSOLVER but their routines: handles, modes, copies and sizes.
#pragma once
#include <driver_types.h>

enum {
    BLAS_NOT_INITIALIZED = 1, // To cuSOLVER too.
    BLAS_INVALID_VALUE = 7,
    BLAS_MAPPING_ERROR = 11,
    BLAS_EXECUTION_FAILED = 13,
    BLAS_NOT_SUPPORTED = 15,
    SOLVER_INVALID_VALUE = 3,
    SOLVER_EXECUTION_FAILED = 6,
    SOLVER_NOT_SUPPORTED = 9,
};

// What a HANDLE_BLAS or a HANDLE_SOLVER holds.
typedef struct {
    cudaStream_t stream;
    int scalars_on_device, math_mode, atomics_mode;
} DenseHandle;

void *dense_handles_find(const char *symbol);
