// completion.h: what could be typed at the cursor. It compiles nothing and runs nothing.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/session/assist/reference.h"

// `before` is the cell's text up to the cursor. Gives {"matches", "cursor_start", "cursor_end"},
// with the matches sorted and the positions in code points.
json_t *completion_offer(const Notebook *notebook, Reference *reference, const char *before);
