#include "runtime/check/warnings.h"

#include "runtime/base/uplink.h"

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

bool warnings_are_on(void) {
    return this_cell.check != CHECK_OFF && !this_cell.is_repeating;
}

bool warnings_is_due(ErrorKind kind, Site site) {
    g_autoptr(GMutexLocker) locker = lock();
    ARRAY_EACH (const Warning, earlier, given.list)
        if (earlier->kind == kind && earlier->site == site && site)
            return false;
    return warnings_are_on();
}

bool warnings_claim(ErrorKind kind, Site site, const char *place) {
    Warning warning = {kind, site, g_intern_string(place)};
    g_autoptr(GMutexLocker) locker = lock();
    bool is_first = true;
    ARRAY_EACH (const Warning, earlier, given.list)
        is_first &= earlier->kind != warning.kind || earlier->place != warning.place;
    if (is_first || site)
        g_array_append_val(given.list, warning);
    return is_first;
}

void warnings_give(ErrorKind kind, Site site, const char *place, const char *headline,
                   const char *advice) {
    if (!warnings_claim(kind, site, place))
        return;
    g_autofree char *text = g_strdup_printf("%s: %s%s%s\n  %s\n", error_name(kind), headline,
                                            place ? "\n  " : "", place ? place : "", advice);
    uplink_try(&(Ask){ASK_WARN, .show.text = text}, NULL);
}
