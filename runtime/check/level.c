#include "runtime/check/level.h"

static _Atomic CheckLevel level;

CheckLevel check_level(void) {
    return level;
}

void check_level_set(CheckLevel chosen) {
    level = chosen;
}
