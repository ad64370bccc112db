// module_loading.h: what stubs.c needs of module.c, beyond module.h.
#pragma once
#include "runtime/launch/instance.h"
#include "runtime/launch/module.h"

typedef struct {
    Instance *instance;
    GHashTable *kernels; // From an interned symbol to its LoadedKernel.
} OnDevice;

GMutexLocker *module_lock(void); // The one lock of all modules.
// Under that lock. Loads it on the current device, unless it is there and current. NULL on failure.
OnDevice *module_load(Module *module, Error *err);

// These two do not take that lock.
const ModuleCode *module_code(const Module *module);
json_t *module_places(const Module *module); // A new reference.
