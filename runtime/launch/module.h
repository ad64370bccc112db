// module.h: the device code of one cell, loaded on each device when it is first needed there,
// and its variables. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <stdint.h>

#include "runtime/launch/instance.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"
#include "runtime/shared/messages.h"

typedef struct Module Module;

// Modules live as long as the worker, and one with the same code and the same storage is reused,
// under the new places. Needs a device only for variables.
Module *module_open(const ModuleSpec *spec, CodeOrigin origin, Error *err);
// Whether it has an assert, whose failures a GPU's driver prints.
bool module_driver_may_assert(const Module *module);
// Device code cannot be led to a newer version, so what has been edited is a LostValue.
// For the functions `symbols`, with spaces between. The error is "`subject` from before a change to
// f; `remedy`".
bool module_check_code(const Module *module, const char *symbols, const char *subject,
                       const char *remedy, Error *err);
// For the module that has a function at `address`, which `kernel` is about to call.
bool module_check_callee(const char *kernel, uint64_t address, cudaStream_t stream, Error *err);

// What host code has for the address of a device variable, as cudaMemcpyToSymbol takes it.
uint64_t module_variable_address(const Module *module, const char *name);
// Makes `shadow`, nvcc's stand-in on the host for the variable `symbol`, mean that variable.
// Returns its address as above, or 0 if it is none of the module's variables.
uint64_t module_register_shadow(Module *module, const char *symbol, const void *shadow);
// Releases the storage of a device variable, if there is one of this name.
void module_forget_variable(const char *name);

// The storage on the current device of `symbol`: what module_variable_address gave, or a shadow.
cudaError_t module_find_variable(const void *symbol, const Allocation **storage, Error *err);
// Tells the modules and the checks that `allocation`, which may be NULL, is written. `finished` is
// false if the write is still queued, or if more can follow unannounced.
void module_note_write(const Allocation *allocation, bool finished);

// What stubs.c needs of module.c, beyond module.h.

typedef struct {
    Instance *instance;
    GHashTable *kernels; // From an interned symbol to its LoadedKernel.
} OnDevice;

GMutexLocker *module_lock(void); // The one lock of all modules.
// Under that lock. Loads it on the current device, unless it is there and current. NULL on failure.
OnDevice *module_load(Module *module, Error *err);

// These two do not take that lock.
const ModuleCode *module_code(const Module *module);
