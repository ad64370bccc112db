// namesakes.h: a call of a header's function whose name a variable has too, as with
// `srand(time(0))` before `float time`, also when that cell is run again.
#pragma once
#include "kernel/source/unit/reach.h"

// Whether `part` only calls the name of the item `newest`, and cannot mean a variable by it.
// `meant` is the declaration of that variable that is in force there, or NULL.
bool namesakes_mean_function(const Reach *reach, const Part *part, const Item *newest,
                             const Item *meant);
