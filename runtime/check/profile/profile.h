// profile.h: counts the launches of a profiled stretch, by running their blocks in the interpreter
// as a watch does. So both devices give the same counts. One thread at a time may call these.
#pragma once
#include "runtime/check/watch/stage.h"
#include "runtime/shared/profile.h"

typedef struct {
    Watchable *kernel;
    const DeviceLaunch *launch;
    dim3 cluster;
    int device;
} ProfiledLaunch;

// Enters a launch. Returns whether it is one to count; the later ones of a loop are not.
bool profile_enter(const ProfiledLaunch *launch);
// Its stream is idle. `has_own_values` says that memory holds what the launch will find there.
void profile_count(const ProfiledLaunch *given, bool has_own_values);
// For one that cannot be waited for. It is counted by the next profile_catch_up.
void profile_put_off(const ProfiledLaunch *given);
bool profile_is_behind(void);
void profile_catch_up(void); // The devices are idle.

// A new array of each kernel's KernelProfile, in order of first launch. It starts afresh.
GArray *profile_take(Store *store);
