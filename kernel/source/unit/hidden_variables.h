// hidden_variables.h: the device variables that are no item of their own, and so show only in the
// PTX: instances of a variable template, a function's statics, and those of a system header.
#pragma once
#include "kernel/source/unit/reach.h"

// Adds them to `variables`, which has the others, as runtime/launch/module.h describes. `result` is
// what the compiler made of `reach`.
void hidden_variables_add(const Reach *reach, const json_t *result, GArray *variables);
// Whether `item` is the template of a device variable that can change.
bool hidden_variables_is_template(const Item *item);
