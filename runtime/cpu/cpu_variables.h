// cpu_variables.h: the storage of a module's own .global and .const variables.
#pragma once
#include "runtime/shared/ptx/module.h"

// Gives each one a region that holds its initial value, for good. Returns their addresses by the
// variable's index (0 for all other variables), or NULL if there is no room.
uint64_t *cpu_variables_create(const PtxModule *module);
