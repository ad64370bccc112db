// emission.h: what the two sides' units have in common: headers, then definitions.
//
// Each variable and constant is declared in a namespace of its own, which a using-directive opens.
// Functions and statements also get a using-declaration for those they name, so that a variable may
// be called `y1` or `index` although the C library has such functions.
#pragma once
#include "kernel/source/unit/printer.h"
#include "kernel/source/unit/reach.h"

// Starts `unit` with its headers. `reach` is ordered.
Printer *emission_start(const Reach *reach, Unit *unit);
// Emits a part that is no step and has no storage of the worker's.
void emission_define(Printer *printer, const Reach *reach, const Part *part);

// Around the declaration of a variable or constant.
void emission_open_namespace(Printer *printer, const Part *part);
void emission_close_namespace(Printer *printer, const Reach *reach, const Part *part);
// Whether `user` gets a using-declaration for `needed`.
bool emission_brings_in(const Part *user, const Part *needed);
// Those of its `outer_names`, which the next includes.
void emission_bring_in_outer(Printer *printer, const Part *user);
void emission_bring_in(Printer *printer, const Part *user);
