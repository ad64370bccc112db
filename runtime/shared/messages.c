#include "runtime/shared/messages.h"

#include <glib.h>

static const char *const check_names[] = {
    [CHECK_OFF] = "off", [CHECK_DEFAULT] = "on", [CHECK_FULL] = "full"};

const char *check_level_name(CheckLevel level) {
    return check_names[level];
}

bool check_level_parse(const char *name, CheckLevel *level) {
    for (CheckLevel each = CHECK_OFF; each <= CHECK_FULL; each++) {
        if (g_str_equal(name, check_names[each])) {
            *level = each;
            return true;
        }
    }
    return false;
}
