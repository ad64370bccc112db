// warp_picture.h: one warp's lanes, landing on sectors or on banks.
#pragma once
#include "kernel/display/canvas.h"
#include "runtime/shared/profile.h"

// Of the worst request of `access`, which is to global or shared memory.
Canvas *warp_picture(const ProfileAccess *access);
