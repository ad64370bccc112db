// emit.h: a function's checked body while it is being written, and the pieces that it is made of.
#pragma once
#include "runtime/instrument/sites.h"
#include "runtime/instrument/survey.h"

// Where a scout's failed test goes.
#define DOUBT_LABEL "$twin_doubt"

// What the functions of one twin share.
typedef struct {
    const Survey *survey;
    Sites *sites;           // NULL for a scout.
    const TwinHooks *hooks; // Never NULL, though each hook may be.
    void *state;
    GPtrArray *files; // Their names; a `.loc` gives one by its position, from 1.
    unsigned label_count;
} Rewriting;

typedef struct {
    Rewriting *shared;
    const PtxFunction *function;
    char *const *leads;
    Origins *origins;
    GString *out;
    const PtxLocation *location; // Of the last `.loc`.
    // Each of these registers has a bit for each of 32 lines, set once the thread is counted there.
    GArray *counted_words;
} Body;

// The accesses of one instruction.
typedef struct {
    int count; // -1 if it is not understood.
    CheckSite sites[CHECKED_ACCESSES_MAX];
} BodyStep;

bool body_is_scout(const Body *body);
BodyStep body_step_of(const Body *body, const PtxInstruction *instruction);

// A `condition` is a guard such as "@!twin_good", or "".
unsigned emit_new_label(Body *body);
void emit_label(Body *body, unsigned label);
void emit_branch(Body *body, const char *condition, unsigned label);
void emit_doubt(Body *body, const char *condition);
// Goes to `label` in the threads that do not execute `instruction`.
void emit_skip_unless_guarded(Body *body, const PtxInstruction *instruction, unsigned label);

// Copies from the original module.
void emit_text(Body *body, size_t begin, size_t end);
void emit_original(Body *body, const PtxInstruction *instruction);
// Only the user's own lines are kept, which is all that a report needs.
void emit_location(Body *body, const PtxInstruction *instruction);

// Numbers `site`, and calls icuda_twin_examine for it, which sets twin_good.
void emit_examination(Body *body, CheckSite *site);
