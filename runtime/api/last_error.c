#include "runtime/api/last_error.h"

#include "runtime/api/status.h"

typedef struct {
    uint64_t thread, serial;
    cudaError_t status; // The thread's latest, which may be later than the report.
    Error report;
} Uncollected;

static struct {
    GMutex lock;
    GList *_Atomic uncollected; // Newest first.
    _Atomic uint64_t serials;
    _Atomic cudaError_t fatal;
} errors;
static _Thread_local uint64_t latest_mark;

// Unlike the system's, these numbers are never reused.
static uint64_t this_thread(void) {
    static _Thread_local uint64_t number;
    if (!number)
        number = ++errors.serials;
    return number;
}

static Uncollected *newest_of_this_thread(void) {
    for (GList *link = errors.uncollected; link; link = link->next) {
        Uncollected *entry = link->data;
        if (entry->thread == this_thread())
            return entry;
    }
    return NULL;
}

bool last_error_set(cudaError_t status) {
    if (status_is_fatal(status))
        errors.fatal = status;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&errors.lock);
    Uncollected *entry = newest_of_this_thread();
    if (!entry || entry->serial < latest_mark)
        return true;
    entry->status = status;
    return false;
}

void last_error_keep(cudaError_t status, Error *report) {
    Uncollected *entry = g_new(Uncollected, 1);
    *entry = (Uncollected){this_thread(), ++errors.serials, status, {0}};
    error_move(&entry->report, report);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&errors.lock);
    errors.uncollected = g_list_prepend(errors.uncollected, entry);
}

cudaError_t last_error_peek(void) {
    if (errors.fatal || !errors.uncollected)
        return errors.fatal;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&errors.lock);
    const Uncollected *entry = newest_of_this_thread();
    return entry ? entry->status : cudaSuccess;
}

// Removes the entries after `mark` of `thread`, or of all threads for 0. False, with the oldest
// one's report, if there were any.
static bool collect(uint64_t thread, uint64_t mark, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&errors.lock);
    bool clean = true;
    for (GList *link = errors.uncollected, *next; link; link = next) {
        Uncollected *entry = link->data;
        next = link->next;
        if ((thread && entry->thread != thread) || entry->serial < mark)
            continue;
        clean = error_move(err, &entry->report);
        errors.uncollected = g_list_delete_link(errors.uncollected, link);
        g_free(entry);
    }
    return clean;
}

cudaError_t last_error_collect(void) {
    cudaError_t status = last_error_peek();
    Error handled = {0};
    if (status && !status_is_fatal(status))
        collect(this_thread(), 0, &handled);
    error_clear(&handled);
    return status;
}

bool last_error_collect_all(Error *err) {
    return collect(0, 0, err);
}

cudaError_t last_error_fatal(void) {
    return errors.fatal;
}

void last_error_clear_fatal(void) {
    errors.fatal = cudaSuccess;
}

uint64_t last_error_mark(void) {
    return latest_mark = ++errors.serials;
}

bool last_error_collect_since(uint64_t mark, Error *err) {
    return collect(this_thread(), mark, err);
}
