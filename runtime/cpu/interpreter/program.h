// program.h: a kernel and all that it calls, decoded once for the CPU device.
#pragma once
#include "runtime/shared/ptx/module.h"

typedef struct Program Program;

// `addresses` has, by the variable's index, where each .global and .const variable lies; a .const
// address is a global one. Borrows both. What it cannot decode fails the thread that gets there.
Program *program_decode(const PtxModule *module, const PtxFunction *entry,
                        const uint64_t *addresses);
void program_free(Program *program); // Accepts NULL.

size_t program_shared_bytes(const Program *program); // Static.
size_t program_parameter_offset(const Program *program, size_t index);
size_t program_parameter_bytes(const Program *program); // Of all.
