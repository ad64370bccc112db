// source_view.h: one kernel's source, with its counts beside each line.
#pragma once
#include "kernel/display/profile/advice.h"

// A bundle. The lines that `advice` is about have its numbers.
json_t *source_view(const Profile *profile, const KernelProfile *kernel, const GArray *advice,
                    const json_t *sources);
