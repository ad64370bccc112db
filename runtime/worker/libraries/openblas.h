// openblas.h: BLAS and LAPACK, loaded when they are first needed. Safe from any thread.
#pragma once
#include <library_types.h>

// The Fortran routine `name`, spelt as a Routine's counterpart is, for one of BLAS's four types. If
// it cannot be had, this fails the cell in the name of `call`, and returns NULL if it returns.
void *openblas_find(const char *call, const char *name, cudaDataType type);
