// launches.h: the timing table.
#pragma once
#include <jansson.h>

// The bundle for what api_take_launches (runtime/api/api.h) gave. A row may add the "previous_us"
// of its last edit, and the request "compile": {"time_us", "cached"}. Its "launches", "copies"
// and "compile" go into metadata.icuda.
json_t *launches_render(const json_t *message);
