// inventory.h: the worker's answers about its arrays and devices (runtime/worker/requests.h).
// Each returns the answer, or NULL with `err` set.
#pragma once
#include "runtime/base/error.h"

// {"arrays": [{"name": "" if it has lost it, "former_name", "type", "shape": [...], "order": "C" or
//              "F", "bytes", "device", "where"}]}, oldest first. Needs no device.
json_t *inventory_arrays(const json_t *request, Error *err);
// Frees all that `request` names, or nothing. Answer: {}
json_t *inventory_free(const json_t *request, Error *err);
// {"current", "arch", "devices": [{"name", "arch", "processors", "memory_bytes"}]}
json_t *inventory_devices(const json_t *request, Error *err);
json_t *inventory_select_device(const json_t *request, Error *err);
