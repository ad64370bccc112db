// program.h: a kernel and all that it calls, decoded once for the CPU device.
#pragma once
#include "runtime/shared/ptx/module.h"

typedef struct Program Program;

typedef struct Decoder Decoder;

// Adds an observer's Ops to those of each instruction, under the instruction's guard.
typedef struct {
    void (*before)(void *state, Decoder *decoder, const PtxInstruction *instruction);
    void (*after)(void *state, Decoder *decoder, const PtxInstruction *instruction);
    // Stands in for one that the interpreter does not know.
    void (*instead)(void *state, Decoder *decoder, const PtxInstruction *instruction);
    void *state;
} Tap;

// `addresses` has, by the variable's index, where each .global and .const variable lies; a .const
// address is a global one. Borrows both. What it cannot decode fails the thread that gets there.
// `tap` may be NULL.
Program *program_decode(const PtxModule *module, const PtxFunction *entry,
                        const uint64_t *addresses, const Tap *tap);
void program_free(Program *program); // Accepts NULL.

size_t program_shared_bytes(const Program *program); // Static.
size_t program_parameter_offset(const Program *program, size_t index);
size_t program_parameter_bytes(const Program *program); // Of all.
// Lays out `arguments`, a pointer for each parameter, in that many bytes.
void program_pack_arguments(const Program *program, void *const *arguments, char *parameters);

// Puts the initial value of a .global or .const variable in `bytes`, which are zeros.
void program_initialise_variable(const PtxVariable *variable, const uint64_t *addresses,
                                 char *bytes);
