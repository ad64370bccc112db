// profile_view.h: all that %profile shows of its kernels, as one bundle.
#pragma once
#include "runtime/shared/profile.h"

// `sources` leads from a label to its text.
json_t *profile_view(const Profile *profile, const json_t *sources);
