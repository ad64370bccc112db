// level.h: how thoroughly the running cell is checked. Safe from any thread.
#pragma once
#include "runtime/shared/messages.h"

CheckLevel check_level(void); // Off until a cell says otherwise.
void check_level_set(CheckLevel level);
