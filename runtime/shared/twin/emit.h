// emit.h: a function's checked body while it is being written, and the pieces that it is made of.
#pragma once
#include "runtime/shared/twin/slice.h"

// What the functions of one twin share.
typedef struct {
    const Slice *slice;
    Sites *sites;
    GPtrArray *files; // Their names; a `.loc` gives one by its position, from 1.
    GArray *offsets;  // Of int64_t: the contents of TWIN_OFFSETS_SYMBOL.
    unsigned label_count;
} Rewriting;

// The text of the labels, declarations and braces that come before an instruction.
typedef struct {
    char *text;
    size_t outermost; // Where in it the fewest scopes are open, so that a label is seen from most.
} Lead;

enum { BODY_CACHES_OF_A_KIND = 3, BODY_CACHE_KINDS = 4 };

typedef struct {
    Rewriting *shared;
    const FunctionFacts *code;
    const Fate *fates;
    const Lead *leads; // For each instruction, and then for the function's end.
    GString *out;
    const PtxLocation *location; // Of the last `.loc`.
    GHashTable *folds;
    // Each of these registers has a bit for each of 32 lines, set once the thread is counted there.
    GArray *counted_words;
    GArray *roots[BODY_CACHE_KINDS]; // Of int: the pointers that have been given a cache.
} Body;

const PtxInstruction *body_instruction(const Body *body, size_t index);
// Whether the access runs, and may be to global memory that the twin has a copy of or must spare.
bool body_moves(const Body *body, const CheckSite *site);
// The site's cache, as in quick_test.h.
int body_cache_of(Body *body, const CheckSite *site);

// A `condition` is a guard such as "@!twin_good", or "".
unsigned emit_new_label(Body *body);
void emit_label(Body *body, unsigned label);
void emit_branch(Body *body, const char *condition, unsigned label);
// Goes to `label` in the threads that do not execute `instruction`.
void emit_skip_unless_guarded(Body *body, const PtxInstruction *instruction, unsigned label);

// Copies from the original module; the second with `text` in place of a part.
void emit_original(Body *body, const PtxInstruction *instruction);
void emit_changed(Body *body, const PtxInstruction *instruction, PtxRange part, const char *text);
// Only the user's own lines are kept, which is all that a report needs.
void emit_location(Body *body, const PtxInstruction *instruction);

// Numbers `site`, and calls icuda_twin_examine for it, which sets twin_good and twin_wide.
void emit_examination(Body *body, CheckSite site);
