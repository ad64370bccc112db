// givens.h: values from a Python client, as variables and as the arguments of a launch.
#pragma once
#include "runtime/shared/messages.h"

// If an array among their values has been freed, these only list its serial.
bool givens_keep(const Ask *ask, Answer *answer, Error *err);
bool givens_call(const Ask *ask, Answer *answer, Error *err);
