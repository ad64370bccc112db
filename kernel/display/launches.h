// launches.h: the timing table.
#pragma once
#include "runtime/shared/figures.h"

// A new bundle, with the figures in metadata.icuda. `compile_us` is how long the cell waited for
// the compilers: 0 if all was cached, and negative to say nothing. `full_check` is how this user
// asks for that.
json_t *launches_render(const LaunchTable *figures, int64_t compile_us, const char *full_check);
