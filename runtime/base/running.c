#include "runtime/base/running.h"

CellRun this_cell = {.number = 1};
static Runner installed;

void running_begin_cell(void) {
    this_cell.number++;
    this_cell.threads = 0;
    this_cell.devices_used = 0;
    this_cell.has_waiter = this_cell.has_hosts_waiter = this_cell.is_stalled = false;
}

void running_install(Runner runner) {
    installed = runner;
}

void running_fail(Error *err) {
    if (installed.fail)
        installed.fail(err);
    error_clear(err);
}

bool running_interrupted(void) {
    return this_cell.is_interrupted;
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
