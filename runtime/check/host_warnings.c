#include "runtime/check/host_warnings.h"

#include <stdio.h>

typedef struct {
    ErrorKind kind;
    Site site;
    const char *place; // Interned.
} Warning;

static struct {
    GMutex lock;
    uint64_t cell;
    GArray *list; // Of Warning.
} given;

static GMutexLocker *lock(void) {
    GMutexLocker *locker = g_mutex_locker_new(&given.lock);
    if (!given.list)
        given.list = g_array_new(false, false, sizeof(Warning));
    if (given.cell != this_cell.number)
        g_array_set_size(given.list, 0);
    given.cell = this_cell.number;
    return locker;
}

bool host_warnings_are_on(void) {
    return this_cell.check != CHECK_OFF && !this_cell.is_repeating;
}

bool host_warning_is_due(ErrorKind kind, Site site) {
    g_autoptr(GMutexLocker) locker = lock();
    ARRAY_EACH (const Warning, earlier, given.list)
        if (earlier->kind == kind && earlier->site == site)
            return false;
    return host_warnings_are_on();
}

static bool is_first_at_its_place(Warning warning) {
    g_autoptr(GMutexLocker) locker = lock();
    bool is_first = true;
    ARRAY_EACH (const Warning, earlier, given.list)
        is_first &= earlier->kind != warning.kind || earlier->place != warning.place;
    g_array_append_val(given.list, warning);
    return is_first;
}

void host_warning_give(ErrorKind kind, Site site, const char *place, const char *headline,
                       const char *advice) {
    if (is_first_at_its_place((Warning){kind, site, g_intern_string(place)}))
        fprintf(stderr, "%s: %s%s%s\n  %s\n", error_name(kind), headline, place ? "\n  " : "",
                place ? place : "", advice);
}
