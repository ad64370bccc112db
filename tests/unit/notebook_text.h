// notebook_text.h: cells read into a scope without any compiler, and seeded text to try them on.
#pragma once
#include "kernel/source/cell/scope.h"

// Reads `text` as the next cell, in a new scope on top of `notebook`. NULL if it is refused.
Cell *notebook_text_read(Scope *notebook, const char *text, Scope **staged);
// The same, and its items then join `notebook`. The cell must be accepted.
void notebook_text_run(Scope *notebook, const char *text);

// Random bytes, or a random jumble of the words and symbols that cells are made of.
char *notebook_text_bytes(GRand *random);
char *notebook_text_jumble(GRand *random);
