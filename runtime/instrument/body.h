// body.h: the checked form of one function's body.
#pragma once
#include "runtime/instrument/sites.h"
#include "runtime/instrument/survey.h"

// What the functions of one twin share.
typedef struct {
    const Survey *survey;
    Sites *sites;           // NULL for a scout.
    const TwinHooks *hooks; // Never NULL, though each hook may be.
    void *state;
    GPtrArray *files; // Their names; a `.loc` gives one by its position, from 1.
    unsigned label_count;
} Rewriting;

// `leads` has, for each instruction and then for the function's end, the text of the labels,
// declarations and braces that come before it.
void body_rewrite(Rewriting *rewriting, const PtxFunction *function, char *const *leads,
                  GString *out);
