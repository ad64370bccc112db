// launches.h: the timing table.
#pragma once
#include <jansson.h>

// The bundle for what api_take_launches (runtime/api/api.h) gave.
json_t *launches_render(const json_t *request);
