// registration.h: the calls by which a library that nvcc built names its kernels and variables as
// it loads. The device code in it is not used: the cell's module has the same, with its PTX.
// A library that is no cell's has no module, and its calls go on to libcudart.
#pragma once
#include "runtime/launch/module.h"

// Ties what the library that is loaded at `base` has registered, if anything, to `module`.
void registration_bind(uintptr_t base, Module *module);
// Whether `on_host` is a stub or a variable's shadow that libcudart has been told of.
bool registration_is_foreign(const void *on_host);

// As the toolkit's crt/host_runtime.h declares them for C++.
void **__cudaRegisterFatBinary(void *binary);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
char __cudaInitModule(void **handle);
void __cudaRegisterFunction(void **handle, const char *stub, char *function, const char *symbol,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size,
                            dim3 *grid_size, int *warp_size);
void __cudaRegisterVar(void **handle, char *shadow, char *variable, const char *symbol,
                       int is_extern, size_t bytes, int is_constant, int is_global);
void __cudaRegisterManagedVar(void **handle, void **pointer, char *variable, const char *symbol,
                              int is_extern, size_t bytes, int is_constant, int is_global);
