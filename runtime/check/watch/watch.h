// watch.h: looks for races, reads of unwritten memory, missed barriers and the like, by running
// blocks of a launch in the interpreter, over a private copy of its memory. So both devices give
// the same reports. One thread at a time may call these.
#pragma once
#include "runtime/base/running.h"
#include "runtime/check/targets.h"
#include "runtime/check/twin.h"

typedef struct Watchable Watchable;               // As in stage.h.
bool watchable_is_users(const Watchable *kernel); // Some of its lines are not a library's.
bool watchable_signals(const Watchable *kernel);  // The host may be meant to see it at work.

typedef struct {
    Watchable *kernel;
    const DeviceLaunch *launch; // Its stream is idle.
    dim3 cluster;
    const Targets *targets;
    Site site;
    bool is_first;       // Of the kernel's in this cell.
    bool is_full;        // All its blocks are run, and most findings are errors.
    bool has_old_values; // Other work will write what it reads before it starts.
    // As screen_run, for a launch that would take long to watch whole.
    GArray *(*screen)(void *state, bool *stand_for_all, Error *err);
    void *state;
} WatchRequest;

typedef struct {
    const char *obstacle; // Why it saw less than it was to, in lasting words; or NULL.
    // If it saw the whole launch, a new array of all that the launch stores in memory that has
    // gaps or that the host can see; else NULL.
    GArray *stored;
} WatchOutcome;

void watch_begin_cell(void);
// Warns, or puts a finding or an interrupt in `err`.
WatchOutcome watch_launch(const WatchRequest *request, Error *err);
