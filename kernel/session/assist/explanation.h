// explanation.h: what a name is, for Shift-Tab and for a `name?` cell. No user code runs.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/session/assist/reference.h"

// Both give plain text, or NULL if the name is unknown.
char *explanation_of(const Request *request, Reference *reference, const char *name);
// Of the name at byte `cursor`, or else of the call, launch or magic that the cursor is in.
char *explanation_at(const Request *request, Reference *reference, const char *code, size_t cursor);

// The name that a `name?` or `?name` cell asks about, or NULL for any other cell.
char *explanation_asked_by(const char *code);
