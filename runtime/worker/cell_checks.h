// cell_checks.h: what the checks of unwritten memory and of leaks must know of a cell's library.
#pragma once
#include "runtime/worker/library.h"

// Before its first step. What a magic runs in the middle of a cell is not `is_outermost`.
void cell_checks_begin(const Library *library, bool is_outermost);
