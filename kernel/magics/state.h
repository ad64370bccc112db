// state.h: what the magics remember about a notebook from cell to cell.
#pragma once
#include "kernel/notebook/journal.h"

typedef struct MagicState {
    json_t *groups; // From a group's name to an object from each file's name to its text.
    Journal *journal;
    int depth; // Of cells that magics such as %time are running.
} MagicState;

MagicState *magic_state_new(void);
void magic_state_free(MagicState *state);
