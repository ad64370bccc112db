// hooks.h: how a deeper check adds its own code to a twin.
//
// Hooks append PTX to `out`. They may open a scope, `{ .reg .b32 t; ... }`, for registers and
// labels of their own. Names that start with "icuda_twin" or "%twin" are taken. Every hook is
// optional.
#pragma once
#include "runtime/shared/twin/access.h"

// What a twin is made of. It lives as long as the twin.
typedef struct {
    const PtxModule *module; // The original.
    const PtxFunction *entry;
    GPtrArray *functions; // Those with a body that the entry reaches, itself first.
    // The shared variables that these use. The twin declares them all at module scope.
    GPtrArray *shared;
    json_t *places;
} TwinProgram;

// Registers that the code of any hook may read:
//   %twin_shared_begin, %twin_shared_end  .b64  the block's shared variables, in shared space
// and that of `access`:
//   %twin_address  .b64  the address, in the access's own space, which may be generic
//   %twin_bytes    .b64  how many bytes from there (for a matrix, up to the end of its last row)
typedef struct {
    // At module scope, before all functions. It is called last, so it knows all the sites.
    void (*declare)(void *state, GString *out);
    // At the start of each function, outside any scope, so that registers declared here last.
    void (*enter)(void *state, const PtxFunction *function, GString *out);
    // Runs just before an access, in the threads that make it and for which it is in bounds.
    void (*access)(void *state, const CheckedAccess *access, GString *out);
    // Around every instruction, barriers included, whatever its guard says.
    void (*before)(void *state, const PtxInstruction *instruction, GString *out);
    void (*after)(void *state, const PtxInstruction *instruction, GString *out);
    // For an instruction that makes no access. True if what it wrote stands in its place.
    bool (*replace)(void *state, const PtxInstruction *instruction, GString *out);
    // Runs as a thread ends: at `exit`, the entry's `ret`, a failed assert, or a stop.
    void (*leave)(void *state, GString *out);
} TwinHooks;
