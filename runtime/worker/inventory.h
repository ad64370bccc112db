// inventory.h: the worker's answers about its arrays and devices.
#pragma once
#include "runtime/shared/messages.h"

// Each serves the request of its name. The first needs no device.
bool inventory_arrays(const Ask *ask, Answer *answer, Error *err);
bool inventory_free(const Ask *ask, Answer *answer, Error *err);
bool inventory_devices(const Ask *ask, Answer *answer, Error *err);
bool inventory_select_device(const Ask *ask, Answer *answer, Error *err);
