// display.h: turns the data that the worker sends into what the user sees.
#pragma once
#include "runtime/shared/messages.h"

// A new bundle (bundle.h) for any of the ASK_SHOW_ requests but the timing table (launches.h).
json_t *display_render(const Ask *ask);
