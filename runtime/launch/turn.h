// turn.h: how long a check waits for the work that is on the devices already.
#pragma once
#include "runtime/launch/check_request.h"

typedef enum {
    TURN_MISSED, // The launch is not to be checked now.
    TURN_SHARED, // Its stream is idle, but other work goes on, so nothing can be undone.
    TURN_ALONE,
} Turn;

// The caller holds activity_claim. Unless the turn is missed, the pause's beginning is marked.
Turn turn_wait(const CheckRequest *request);
