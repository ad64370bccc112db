#include "runtime/check/level.h"

#include <string.h>

static _Atomic CheckLevel level;

CheckLevel check_level(void) {
    return level;
}

void check_level_set(const char *name) {
    if (strcmp(name, "off") == 0)
        level = CHECK_OFF;
    else
        level = strcmp(name, "full") == 0 ? CHECK_FULL : CHECK_DEFAULT;
}
