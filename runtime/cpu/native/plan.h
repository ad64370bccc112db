// plan.h: which of a program's Ops become native code, and which registers that code must keep.
//
// A run is a stretch of such Ops, or else of Ops that are left to their handlers, that is entered
// only at its start. Inside the first kind, values stay out of the register file. Between runs the
// file is as the interpreter would have left it, in every register that is read again.
#pragma once
#include "runtime/cpu/interpreter/code.h"
#include "runtime/cpu/interpreter/meaning.h"

enum { SOURCES = 3 };

typedef struct {
    const Meaning *meaning;        // NULL for a branch, and for what is left to its handler.
    Slot target, sources[SOURCES]; // 0 for none. A transfer's are its address and what it stores.
    bool is_target;                // Of a branch.
    bool starts_run;
    bool skips_run; // A branch over one run, which the lanes that do not take it can do alone.
} Step;

typedef struct {
    const Preset *preset; // Or NULL.
    unsigned writers;     // Native ones.
    uint32_t writer;      // The place of the last.
    bool is_uniform;      // The same in all lanes.
    // If presets alone decide it, each run that reads it computes it again, in `cost` Ops.
    bool is_fixed;
    unsigned cost;
    bool is_interpreted; // An Op that is left to its handler names it.
    bool is_kept;
} Register;

typedef struct {
    const Op *ops;
    uint32_t count;
    Step *steps;
    Register *registers; // By slot / sizeof(Mask).
} Plan;

Plan plan_make(const Program *program);
void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static inline Register *plan_register(const Plan *plan, Slot slot) {
    return &plan->registers[slot / sizeof(Mask)];
}

// Whether the interpreter can hand over at `place`.
static inline bool plan_is_entry(const Plan *plan, uint32_t place) {
    const Op *op = &plan->ops[place];
    return plan->steps[place].starts_run && (!op->run || op->role < OP_TURNING);
}
