// stubs.h: from what host code has for a kernel to the kernel itself on the current device,
// which is loaded there if need be. Safe from any thread.
#pragma once
#include "runtime/launch/loaded_kernel.h"
#include "runtime/launch/module.h"

// Makes the kernel `symbol` the one that is launched for `handle`: the address of a stub.
// A kernel that the module lacks is an error only when it is launched.
void stubs_add(Module *module, const char *symbol, const void *handle);
// The same for the marker by which <<<>>> names `stub`, which may be NULL.
void stubs_add_marker(Module *module, const char *symbol, const void *marker, const void *stub);
// `follow` gives the handle that stands for an older one now. It is asked again for each handle
// once the shortcuts are forgotten.
void stubs_set_follower(const void *(*follow)(const void *handle));
void stubs_forget_shortcuts(void);

// The rest needs the device open.

bool stubs_has(const void *handle);
cudaError_t stubs_kernel(const void *handle, LoadedKernel **kernel, Error *err);
// The same, for a launch on `stream`: what it needs first is queued there.
cudaError_t stubs_prepare(const void *handle, cudaStream_t stream, LoadedKernel **kernel,
                          Error *err);
// The same, for a launch that a graph is to make.
cudaError_t stubs_prepare_node(const void *handle, LoadedKernel **kernel, Error *err);
// Does now what the first launch of each of the module's kernels would do first. A failure is left
// for that launch to meet.
void stubs_load_all(const Module *module);
cudaError_t stubs_set_attribute(const void *handle, enum cudaFuncAttribute attribute, int value,
                                Error *err);
