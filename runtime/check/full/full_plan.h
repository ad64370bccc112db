// full_plan.h: what the full check makes of a kernel's instructions, before any code is written.
#pragma once
#include "runtime/shared/twin/hooks.h"

typedef struct {
    const TwinProgram *program;
    const char *library; // The PTX of the functions that its code calls.
    GPtrArray *sites;    // Each instruction, by its number. Number 0 is none.
    GHashTable *numbers; // The reverse.
    bool has_barriers, has_fences;
    unsigned granule_shift; // Every shared access is whole granules.
    // Some instruction writes there in a way that is not followed.
    bool hides_shared_writes, hides_global_writes;
    bool hides_ordering;    // So no race can be told.
    const char *unmodelled; // An instruction that makes the check partial, or NULL.
} FullPlan;

// Borrows `program` and `library`, and lives as long.
void full_plan_make(FullPlan *plan, const TwinProgram *program, const char *library);
unsigned full_plan_site(const FullPlan *plan, const PtxInstruction *instruction);
// The line of the kernel's own body that holds `instruction`; 0 in another function.
unsigned full_plan_line(const FullPlan *plan, const PtxInstruction *instruction);
// The site at which the loops around `instruction` end, or else its own.
unsigned full_plan_loop_end(const FullPlan *plan, const PtxInstruction *instruction);
bool full_plan_follows(const CheckedAccess *access);
// The `what` of shadow_abi.h for an access that it follows, but for the size.
unsigned full_plan_traits(const FullPlan *plan, const CheckedAccess *access);

// The bytes of which one must have been written for a load to raise no alarm. They start `lead`
// bytes before the load.
typedef struct {
    unsigned lead, bytes;
} LoadedValue;
LoadedValue full_plan_loaded_value(const FullPlan *plan, const CheckedAccess *access);
