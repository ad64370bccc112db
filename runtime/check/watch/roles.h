// roles.h: what each of a kernel's instructions is to a watch, read once from its code.
#pragma once
#include "runtime/shared/twin/facts.h"

enum { ROLE_BITS = 16 };

typedef enum {
    // Accesses to data. The first five can race.
    ROLE_READ,
    ROLE_WRITE,
    ROLE_UPDATE, // An atomic that writes.
    ROLE_PEEK,   // An atomic load, a compare-and-swap, or a volatile load of a flag.
    ROLE_TEST,   // A load that only decides whether the thread writes the same element.
    ROLE_MBARRIER,
    // The rest have no `site`.
    ROLE_BARRIER,
    ROLE_CLUSTER_BARRIER,
    ROLE_MEETING, // Of the lanes in a mask: __syncwarp, a shuffle, a vote.
    ROLE_FENCE,
    ROLE_DIVISION,
    ROLE_ARITHMETIC, // On floating-point numbers.
    ROLE_REFUSAL,    // A maths function's NaN for arguments outside its domain.
    ROLE_COMPARISON,
} RoleKind;

typedef enum { SCOPE_NONE, SCOPE_BLOCK, SCOPE_DEVICE } Scope;

typedef struct {
    RoleKind kind;
    unsigned number; // From 1.
    const PtxInstruction *instruction;
    const CheckSite *site;
    const PtxOperand *base;      // Of that access's address.
    const PtxOperand *constant;  // What it always stores, or NULL.
    const PtxLocation *own_line; // NULL if none of the user's lines leads to it.
    Scope scope;                 // Of a fence or an atomic; a volatile access has the widest.
    bool is_atomic, is_volatile, is_swap, is_async;
    bool acquires, releases; // By itself, with no fence.
    bool is_used;            // It has a result that something reads,
    bool decides;            // and that leads to a comparison,
    bool only_decides;       // and nowhere else.
    bool writes_back;        // It stores to an element that the thread may just have loaded.
    bool marks;    // That load only decided whether it stores, or its array gets only one constant.
    bool modifies; // What it stores is made from that load,
    bool accumulates;   // and is a sum.
    bool ignores_block; // It stores to a place that depends on threadIdx alone.
    bool needs_value, gives_value;
    // A load is part of a value of `span` bytes that starts `lead` bytes before it.
    unsigned lead, span;
    // In the kernel's own body, or else zeros: its position from 1, and its outermost line.
    unsigned position, line;
    unsigned loop_end;  // Of a barrier: the position at which the loops around it end.
    bool may_be_merged; // The compiler may have made this one store of two in the source.
} Role;

typedef struct {
    GArray *all;             // Of Role, by number.
    GHashTable *first;       // From an instruction to the number of its first.
    unsigned first_loop_end; // The least of its barriers'; 0 if there is none.
    bool has_arithmetic, has_narrow_floats;
    bool signals;          // Threads may order their accesses through memory or named barriers.
    bool signals_globally; // Those of different blocks may.
    bool signals_host;     // It has a fence of the system's scope.
    bool polls;            // It has a lock or a flag.
    bool has_volatile_store, uses_atomic_results;
    bool is_unsteady;   // It reads a clock.
    bool has_own_lines; // So it is not just a library's.
    bool has_too_many;  // They do not fit in ROLE_BITS.
} Roles;

// Borrows `facts`.
Roles *roles_new(const KernelFacts *facts);
void roles_free(Roles *roles);

static inline const Role *roles_at(const Roles *roles, unsigned number) {
    return &g_array_index(roles->all, Role, number);
}

// NULL if it has none. A cp.async has two, and the second is next.
const Role *roles_find(const Roles *roles, const PtxInstruction *instruction);
const Role *roles_next(const Roles *roles, const Role *role);

static inline bool role_writes(const Role *role) {
    return role->kind == ROLE_WRITE || role->kind == ROLE_UPDATE || role->is_swap;
}

bool roles_spell_one_element(const Role *a, const Role *b);
// The bits of the maths library's NaN, if the instruction has that as an operand; else 0.
uint64_t role_find_nan(const PtxInstruction *instruction);
// Whether a barrier counts on only some of the block's threads.
bool role_is_named_barrier(const Role *role);
