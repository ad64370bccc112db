// lifecycle.h: the start and the end of a notebook, with all its parts.
#pragma once
#include "kernel/notebook/notebook.h"

// Returns at once: the compiler and the worker warm up in their own processes.
Notebook *lifecycle_open(bool is_command);
void lifecycle_close(Notebook *notebook);
// Forgets every definition, variable and array.
void lifecycle_reset(Notebook *notebook);
