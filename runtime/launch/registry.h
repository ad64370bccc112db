// registry.h: from what host code has for a kernel or a device variable to the thing itself on the
// current device, which is loaded there if need be. The device is open. Safe from any thread.
#pragma once
#include "runtime/check/twin.h"
#include "runtime/launch/loaded_kernel.h"
#include "runtime/memory/allocation.h"

cudaError_t registry_kernel(const void *handle, LoadedKernel **kernel, Error *err);
// The same, for a launch on `stream`: what it needs first is queued there.
cudaError_t registry_prepare(const void *handle, cudaStream_t stream, bool capturing,
                             LoadedKernel **kernel, Error *err);
cudaError_t registry_set_attribute(const void *handle, enum cudaFuncAttribute attribute, int value,
                                   Error *err);
// "In[2]:5" for the innermost of the user's lines at `location` in `kernel`, or NULL.
char *registry_describe_location(const DeviceKernel *kernel, const PtxLocation *location);
// The caller releases its `places`.
TwinSource registry_twin_source(const LoadedKernel *kernel);

// `symbol` is what module_variable_address gave, or a shadow.
cudaError_t registry_variable(const void *symbol, const Allocation **storage, Error *err);
// Tells the modules that `allocation` has been written, if it is a device variable's. `finished` is
// false if the write is still queued, or if more can follow unannounced.
void registry_note_write(const Allocation *allocation, bool finished);
