// full_report.h: the findings of the full check, in the user's words.
#pragma once
#include "runtime/check/full/full_plan.h"
#include "runtime/device/device.h"
#include "runtime/include/device/icuda/shadow_abi.h"

// Sets `err` to the finding that takes precedence, if the run that left `shadow` had any.
void full_report(const FullPlan *plan, const IcudaShadow *shadow, const DeviceLaunch *launch,
                 Error *err);
