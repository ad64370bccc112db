#include "kernel/compile/watchdog.h"

#include <signal.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 300, DEFAULT_MIB = 8192, ROUND_MS = 200 };
enum { DRAFT_SECONDS = 90, DRAFT_MIB = 3072 };

typedef enum { UNDER_WAY, ENDED, OVER_TIME, OVER_MEMORY } Verdict;

struct Watch {
    Watchdog *watchdog;
    pid_t leader;
    int channel;
    gint64 start_us;
    guint64 limit_seconds, limit_mib;
    guint64 resident_pages;
    Verdict verdict;
    _Atomic bool is_draft;
};

struct Watchdog {
    GMutex lock; // Guards all below, and the watches.
    GCond wake;
    GPtrArray *watches;
    bool is_asleep, is_ending;
    GThread *thread;
};

static guint64 mib_of_pages(guint64 pages) {
    return pages * (guint64)sysconf(_SC_PAGESIZE) >> 20;
}

static guint64 limit_from(const char *variable, guint64 otherwise) {
    const char *text = g_getenv(variable);
    guint64 limit = 0;
    return text && g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT32, &limit, NULL) ? limit
                                                                                     : otherwise;
}

// proc(5) numbers the fields of stat from 1; the second is a name that may hold anything.
static void count_process(GPtrArray *watches, const char *pid) {
    enum { FIRST_AFTER_NAME = 3, GROUP = 5, RESIDENT = 24 };
    g_autofree char *path = g_build_filename("/proc", pid, "stat", NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !strstr(text, ") "))
        return;
    g_auto(GStrv) fields = g_strsplit(g_strrstr(text, ") ") + 2, " ", -1);
    if (g_strv_length(fields) <= RESIDENT - FIRST_AFTER_NAME || g_str_equal(fields[0], "Z"))
        return;
    guint64 pages = g_ascii_strtoull(fields[RESIDENT - FIRST_AFTER_NAME], NULL, 10);
    for (guint i = 0; i < watches->len; i++) {
        Watch *watch = watches->pdata[i];
        if (watch->leader == g_ascii_strtoll(fields[GROUP - FIRST_AFTER_NAME], NULL, 10))
            watch->resident_pages += MAX(pages, 1);
    }
}

static void judge(Watch *watch) {
    guint64 seconds = (guint64)(g_get_monotonic_time() - watch->start_us) / G_USEC_PER_SEC;
    guint64 mib = mib_of_pages(watch->resident_pages);
    if (watch->resident_pages == 0)
        watch->verdict = ENDED;
    else if (mib > watch->limit_mib || (watch->is_draft && mib > DRAFT_MIB))
        watch->verdict = OVER_MEMORY;
    else if (seconds >= watch->limit_seconds || (watch->is_draft && seconds >= DRAFT_SECONDS))
        watch->verdict = OVER_TIME;
    watch->resident_pages = 0;
    if (watch->verdict > ENDED)
        kill(-watch->leader, SIGKILL);
}

// Most builds end within a round, and so cost no reading of /proc.
static bool needs_look(const Watch *watch) {
    return watch->verdict == UNDER_WAY &&
           g_get_monotonic_time() - watch->start_us >= ROUND_MS * G_TIME_SPAN_MILLISECOND &&
           !process_await(watch->channel, -1, 0);
}

static void make_round(const GPtrArray *watches) {
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (guint i = 0; i < watches->len; i++)
        if (needs_look(watches->pdata[i]))
            g_ptr_array_add(due, watches->pdata[i]);
    g_autoptr(GDir) processes = due->len ? g_dir_open("/proc", 0, NULL) : NULL;
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (g_ascii_isdigit(*name))
            count_process(due, name);
    for (guint i = 0; i < due->len; i++)
        judge(due->pdata[i]);
}

static void *keep_watch(void *data) {
    Watchdog *watchdog = data;
    g_mutex_lock(&watchdog->lock);
    while (!watchdog->is_ending) {
        make_round(watchdog->watches);
        watchdog->is_asleep = watchdog->watches->len == 0;
        if (watchdog->is_asleep)
            g_cond_wait(&watchdog->wake, &watchdog->lock);
        else
            g_cond_wait_until(&watchdog->wake, &watchdog->lock,
                              g_get_monotonic_time() + ROUND_MS * G_TIME_SPAN_MILLISECOND);
    }
    g_mutex_unlock(&watchdog->lock);
    return NULL;
}

Watchdog *watchdog_new(void) {
    Watchdog *watchdog = g_new0(Watchdog, 1);
    g_mutex_init(&watchdog->lock);
    g_cond_init(&watchdog->wake);
    watchdog->watches = g_ptr_array_new();
    watchdog->thread = g_thread_new("watchdog", keep_watch, watchdog);
    return watchdog;
}

void watchdog_free(Watchdog *watchdog) {
    g_mutex_lock(&watchdog->lock);
    watchdog->is_ending = true;
    g_cond_signal(&watchdog->wake);
    g_mutex_unlock(&watchdog->lock);
    g_thread_join(watchdog->thread);
    g_ptr_array_unref(watchdog->watches);
    g_cond_clear(&watchdog->wake);
    g_mutex_clear(&watchdog->lock);
    g_free(watchdog);
}

Watch *watch_start(Watchdog *watchdog, const Process *process) {
    guint64 half_of_memory_mib = mib_of_pages((guint64)sysconf(_SC_PHYS_PAGES)) / 2;
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .watchdog = watchdog,
        .leader = process->pid,
        .channel = process->channel,
        .start_us = g_get_monotonic_time(),
        .limit_seconds = limit_from("ICUDA_COMPILE_SECONDS", DEFAULT_SECONDS),
        .limit_mib = limit_from("ICUDA_COMPILE_MIB", MIN(DEFAULT_MIB, half_of_memory_mib)),
    };
    g_mutex_lock(&watchdog->lock);
    g_ptr_array_add(watchdog->watches, watch);
    if (watchdog->is_asleep)
        g_cond_signal(&watchdog->wake);
    g_mutex_unlock(&watchdog->lock);
    return watch;
}

void watch_set_draft(Watch *watch, bool is_draft) {
    if (watch)
        watch->is_draft = is_draft;
}

bool watch_end(Watch *watch, Error *err) {
    if (!watch)
        return true;
    g_mutex_lock(&watch->watchdog->lock);
    g_ptr_array_remove(watch->watchdog->watches, watch);
    g_mutex_unlock(&watch->watchdog->lock);
    Watch ended = *watch;
    g_free(watch);
    if (ended.verdict <= ENDED || !err)
        return ended.verdict <= ENDED;
    bool is_time = ended.verdict == OVER_TIME;
    guint64 limit = is_time ? ended.limit_seconds : ended.limit_mib;
    error_set(err, ERROR_USAGE, "the compiler was stopped at its limit of %" G_GUINT64_FORMAT " %s",
              limit, is_time ? "seconds" : "MiB of memory");
    error_add_line(err,
                   "  Look for a template, a macro or an unrolled loop that grows without end.");
    error_add_line(err, "  If the cell needs more: %%env ICUDA_COMPILE_%s=%" G_GUINT64_FORMAT,
                   is_time ? "SECONDS" : "MIB", 2 * limit);
    return false;
}
