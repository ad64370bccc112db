// draft.h: the text that the user is typing, which is compiled while no request is waiting. It runs
// nothing, changes no state and shows nothing.
#pragma once
#include "kernel/notebook/notebook.h"

enum { DRAFT_BYTES = 128 << 10 }; // Reading more would keep a request waiting.

// Starts as all zeros.
typedef struct {
    char *text; // NULL if there is nothing left to do.
    char *label, *cell_id;
    gint64 offered_us;
    bool has_begun, is_judged;
} Draft;

// Takes `text`, which replaces the last. `cell_id` may be NULL.
void draft_offer(Draft *draft, char *text, const char *label, const char *cell_id);
void draft_clear(Draft *draft);
// As session_advance_draft.
int draft_advance(Draft *draft, const Notebook *notebook, json_t **errors);
