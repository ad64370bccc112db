// frames.h: the functions that a kernel can call, and where their variables lie.
#pragma once
#include "runtime/cpu/interpreter/machine.h"

enum { SHARED_ALIGNMENT = 16 }; // The least, of the dynamic and the reserved shared memory.

typedef struct {
    Slot slot;
    size_t bytes; // Of one lane; 0 for a predicate.
} SavedRegister;

// A function of the program. All of them share one register file, so one that can be entered again
// before it returns has its registers saved by each call.
typedef struct {
    const PtxFunction *function;
    size_t frame_bytes; // Its local variables, its parameters and those of its calls.
    bool is_reentrant;
    uint64_t address; // What a pointer to it holds; 0 if none can be made.
    uint32_t first_op;
    GArray *registers; // Of SavedRegister.
} Routine;

typedef struct {
    GPtrArray *routines;  // The kernel is the first.
    Routine **routine_of; // By a function's index; NULL if it cannot be called.
    // By a variable's index: its place in shared memory, the kernel's parameters or its frame.
    size_t *offsets;
    size_t shared_bytes, dynamic_shared_offset, parameter_bytes, local_bytes;
    bool recurses;
    bool uses_reserved_shared; // It follows the dynamic shared memory.
} Frames;

Frames frames_lay_out(const PtxModule *module, const PtxFunction *entry);
void frames_clear(Frames *frames);

// The value of a pointer to `function`, the same in every program.
uint64_t frames_function_address(const PtxFunction *function);
