// registration.h: the calls by which a library that nvcc built names its kernels and variables as
// it loads. The device code in it is not used: the cell's module has the same, with its PTX.
#pragma once
#include "runtime/launch/module.h"

// Ties what the library that is loaded at `base` has registered, if anything, to `module`.
void registration_bind(uintptr_t base, Module *module);

// As the toolkit's crt/host_runtime.h declares them for C++, less the arguments that say nothing.
void **__cudaRegisterFatBinary(void *binary);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
char __cudaInitModule(void **handle);
void __cudaRegisterFunction(void **handle, const char *stub, char *function, const char *symbol);
void __cudaRegisterVar(void **handle, char *shadow, char *variable, const char *symbol);
void __cudaRegisterManagedVar(void **handle, void **pointer, char *variable, const char *symbol);
