// facts.h: the part of a module that one kernel reaches, and what that part may do. It is read
// once, and serves every kind of check.
#pragma once
#include "runtime/shared/twin/flow.h"
#include "runtime/shared/twin/sites.h"

typedef struct {
    const PtxModule *module;
    const PtxFunction *entry;
    GPtrArray *functions; // Those with a body that the entry reaches, itself first.
    GPtrArray *shared;    // The shared variables that these use.
    json_t *places;
} TwinProgram;

// The accesses of one instruction.
typedef struct {
    int count; // -1 if it is not understood.
    CheckSite *sites;
} Step;

typedef struct {
    const PtxFunction *function;
    Origins *origins;
    Pointers *pointers;
    Flow flow;
    Step *steps; // By instruction.
} FunctionFacts;

typedef struct {
    TwinProgram program;
    FunctionFacts *functions; // In step with the program's.
    GPtrArray *variables;     // Those that it uses, of every scope.
    GPtrArray *pointed_at;    // The module's function table, if it takes or calls an address.
    // As they are spelled, with aliases and functions that have no body.
    GHashTable *function_names;
    GArray *sources;               // Of Source.
    SourceSet used, read, written; // Of those, the ones that its accesses start from.
    bool searches;                 // Some access has no one source, so only a run finds its array.
    // Its shared memory is more than `program.shared`: some is the driver's, or is declared under
    // a name that means something else at module scope.
    bool has_other_shared;
    bool maps_cluster; // A generic address may be in the shared memory of another block.
    bool prints, uses_heap, has_loop;
    // It has a loop, and reads global memory in a way that sees others' writes. So it may be
    // waiting for the host or for another stream.
    bool may_wait;
    bool only_stores; // It reads nothing but its parameters, calls nothing, and has one store.
    const char *gap;  // What no check of it covers, in interned words; or NULL.
} KernelFacts;

// Borrows `module`.
KernelFacts *facts_new(const PtxModule *module, const PtxFunction *entry, json_t *places);
void facts_free(KernelFacts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelFacts, facts_free)

// Whether a module's variable can change, as a function's static one does. Text, the maths
// library's tables, and tables that hold addresses cannot.
bool facts_is_state(const PtxVariable *variable);
// Whether an external function starts a kernel from the device, or prepares to.
bool facts_is_device_launch(const PtxFunction *external);
