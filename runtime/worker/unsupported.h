// unsupported.h: the functions of CUDA and of NVIDIA's libraries that the worker does not serve, on
// a device that those libraries cannot drive. Each fails the cell, by name, when it is called.
#pragma once
#include "runtime/shared/image.h"

// Whether a cell's library may have to load without `name`, a symbol or a library's file.
bool unsupported_may_lack(const char *name);
// Points the library's uses of such functions at their refusals. `handle` is from dlopen.
void unsupported_apply(const Image *image, void *handle);
