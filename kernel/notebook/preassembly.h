// preassembly.h: assembles the twins that a cell's launches will ask for, while its units are still
// being compiled. A wrong guess costs only the wait that there would have been: the worker asks for
// a twin by its text.
#pragma once
#include "kernel/compile/compiler.h"

// Whether there are cores enough to compile device code twice at once, for its PTX sooner.
bool preassembly_has_cores_to_look_ahead(void);
// Waits until the PTX of `unit` is known, and starts on its twins. `build` is the unit's own, which
// it leaves under way.
void preassembly_look_ahead(Compiler *compiler, const Unit *unit, int arch, const Build *build,
                            int interrupt_fd);
// Starts on the twins of a finished device build, unless that has been done.
void preassembly_start_twins(Compiler *compiler, const json_t *module, json_t *places);
