// survey.h: the part of a module that one kernel reaches, and what that part may do.
#pragma once
#include "runtime/instrument/hooks.h"

// What a kernel does that bears on how its twin may be used.
typedef struct {
    bool prints;
    bool uses_heap; // It calls malloc or free, or launches kernels, which nothing can undo.
    // Pointers to functions lead into one module's code, so this twin may be rehearsed, but must
    // never run in the kernel's place.
    bool uses_function_pointers;
    bool writes_unchecked; // Such an instruction as follows may write global memory.
    const char *unchecked; // An instruction that makes the check partial ("tex.2d"), or NULL.
} TwinTraits;

typedef struct {
    TwinProgram program;
    TwinTraits traits;
    GPtrArray *variables;  // Those that it uses, of every scope.
    GPtrArray *pointed_at; // The functions whose addresses it takes.
    // As they are spelled, with aliases and functions that have no body.
    GHashTable *function_names;
    // Its shared memory is more than `program.shared`: some is the driver's, or is declared under
    // a name that means something else at module scope.
    bool has_other_shared;
    // A thread may end at any point: no instruction needs a fixed number of threads to come to it.
    bool may_leave_anywhere;
} Survey;

Survey survey_kernel(const PtxModule *module, const PtxFunction *entry, json_t *places);
void survey_clear(Survey *survey);

// Whether a twin must use the kernel's own copy of it, as for a function's static variable. Text,
// and tables that hold addresses, are not state.
bool survey_is_shared_state(const PtxVariable *variable);

// The operand that names what a `call` calls; NULL for any other instruction.
const PtxOperand *survey_callee(const PtxInstruction *instruction);
bool survey_calls(const PtxInstruction *instruction, const char *external);
