#include "runtime/base/running.h"

static Runner installed;

void running_install(Runner runner) {
    installed = runner;
}

void running_fail(Error *err) {
    if (installed.fail)
        installed.fail(err);
    error_clear(err);
}

bool running_interrupted(void) {
    return installed.interrupted && installed.interrupted();
}

bool running_may_continue(Error *err) {
    return !running_interrupted() || error_set(err, ERROR_INTERRUPT, "the cell was interrupted");
}

char *running_describe(Site site) {
    return installed.describe ? installed.describe(site) : NULL;
}

bool running_try(void (*code)(void *context), void *context, Error *err) {
    if (installed.attempt)
        return installed.attempt(code, context, err);
    code(context);
    return true;
}

void running_add_place(Error *err, Site site) {
    g_autofree char *place = running_describe(site);
    if (place)
        error_add_line(err, "  %s", place);
}
