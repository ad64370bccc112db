// inventory.h: the worker's answers about its arrays and devices (runtime/worker/requests.h).
// Each returns the answer, or NULL with `err` set.
#pragma once
#include "runtime/shared/error.h"

// {"arrays": [{"name": "" if it has none, "declared_as", "type", "shape": [...], "column_major",
//              "bytes", "memory": "device", "managed" or "pinned", "device", "where"}]},
// oldest first. Needs no device.
json_t *inventory_arrays(const json_t *request, Error *err);
// Frees all that `request` names, or nothing. Answer: {}
json_t *inventory_free(const json_t *request, Error *err);
// {"current", "arch", "devices": [{"name", "arch", "processors", "memory_bytes"}]}
json_t *inventory_devices(const json_t *request, Error *err);
json_t *inventory_select_device(const json_t *request, Error *err);
