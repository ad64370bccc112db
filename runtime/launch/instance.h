// instance.h: a module's code as loaded on one device, tied to the storage that its variables have
// there. Callers hold the modules' lock, and that device is the current one.
#pragma once
#include "runtime/device/device.h"
#include "runtime/launch/storage.h"

typedef struct {
    char *ptx, *cubin_path;
    int arch;
    bool is_relocatable; // Its cubin has not been linked, so its PTX must be assembled.
    json_t *kernels;     // The compiler's figures.
    DeviceVariable *variables;
    size_t variable_count;
} ModuleCode;

typedef struct Instance Instance;

// What the code must be assembled for to run on a device, which may not be the one it was built
// for.
int instance_arch(const ModuleCode *code, int ordinal);
// Borrows `code`. Gives their initial values to the variables that need them.
Instance *instance_load(const ModuleCode *code, Error *err);
Instance *instance_ref(Instance *instance);
// What it loaded stays on the device, where queued launches may use it. Accepts NULL.
void instance_unref(Instance *instance);
// False once one of its variables has been released: it must be loaded again.
bool instance_is_current(const Instance *instance);
// Gives their initial values to the variables that have been renewed.
bool instance_give_values(Instance *instance, Error *err);

DeviceModule *instance_module(const Instance *instance);
// The code as it was loaded, which lasts as long as the worker. NULL if it cannot be read.
const PtxModule *instance_ptx(const Instance *instance);
// A new array of the addresses (uint64_t) of the master copies of its __constant__ variables.
GArray *instance_constants(const Instance *instance);
Storage *instance_storage(const Instance *instance, size_t variable_index);
// Brings its __constant__ variables up to date for the next launch on `stream`.
cudaError_t instance_refresh_constants(Instance *instance, cudaStream_t stream);

// From a __constant__ variable's master copy to the module's own.
typedef struct {
    uint64_t to, from;
    size_t bytes;
    bool is_unsettled; // As in Storage: queued work may write the master.
} ConstantCopy;

GArray *instance_constant_copies(const Instance *instance); // A new array.
