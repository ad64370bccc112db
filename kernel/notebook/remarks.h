// remarks.h: what the notebook adds to the compilers' words, from what it knows of its names and
// cells.
#pragma once
#include "kernel/notebook/compilation.h"

// Adds a line of the source to a CompileError that has none, if one can be found.
void remarks_place_error(const Compilation *compilation, Error *err);
// Adds a remedy to the failure of a device unit, where there is one.
void remarks_explain_device_error(const Scope *scope, Error *err);
// Adds the name that was probably meant to a CompileError about an unknown one.
void remarks_suggest_name(Notebook *notebook, const Compilation *compilation, Error *err);
// Shows the warnings about the cell itself, once each.
void remarks_show_warnings(const Request *request, const Compilation *compilation);
// Shows those of slips.h, for a cell that has compiled.
void remarks_show_slips(const Request *request, const Compilation *compilation);

// These hear whether the definitions of each cell have taken effect.
void remarks_note_success(Notebook *notebook, const Cell *cell);
void remarks_note_failure(const Request *request, const Cell *cell);
// Tells the user of each definition that the cell reaches and whose latest edit did not compile.
void remarks_name_old_versions(const Request *request, const Compilation *compilation);
