// loaded_kernel.h: a kernel that is ready to launch on one device, and what is known of it there.
#pragma once
#include "runtime/check/checked_kernel.h"
#include "runtime/launch/limits.h"

typedef struct Settings Settings;

typedef struct {
    DeviceKernel *kernel;
    int device;
    const struct Module *module;
    bool ours; // It is a %array line's, and is not timed.
    DeviceLimits device_limits;
    KernelLimits limits;     // Its name is interned.
    GArray *parameter_bytes; // Of size_t; NULL if the device cannot tell.
    uint64_t last_table;     // The serial of the last timing table that it was in; 0 for none.
    Settings *settings;
    uint64_t settings_applied;
    const PtxModule *ptx; // NULL if it cannot be read.
    CheckedKernel *checked;
    const void *_Atomic node_func; // The stub by which it was last put into a graph, or NULL.
} LoadedKernel;

// Callers of these three hold the modules' lock.

// `module` is on the current device. The result lives as long as the worker.
cudaError_t loaded_kernel_new(DeviceModule *module, const char *symbol, LoadedKernel **loaded);
// As cudaFuncSetAttribute. Each cell has its own copy of a kernel, so the setting goes to all the
// kernels of this symbol on this device, the ones still to come included.
cudaError_t loaded_kernel_set(LoadedKernel *loaded, enum cudaFuncAttribute attribute, int value);
// Takes on what has been set through other copies.
cudaError_t loaded_kernel_update(LoadedKernel *loaded);

// A LaunchError unless the host's arguments have the sizes that the device code expects.
cudaError_t loaded_kernel_check_arguments(const LoadedKernel *loaded, const size_t *bytes,
                                          size_t count, Error *err);

// These are safe from any thread, under the modules' lock or not.

void loaded_kernel_list(LoadedKernel *loaded); // Once it is whole.
// "In[2]:5" for the innermost of the user's lines at `location` in `kernel`, or NULL.
char *loaded_kernel_describe_location(const DeviceKernel *kernel, const PtxLocation *location);
LoadedKernel *loaded_kernel_find(const DeviceKernel *kernel); // NULL if it is a library's.
// The places of the cell that opened `module` last. The second gives a new reference.
void loaded_kernel_set_places(const void *module, json_t *places);
json_t *loaded_kernel_places(const void *module);
