// running.h: the cell that is running in this worker, as the layers under it see it.
#pragma once
#include <stdatomic.h>

#include "runtime/shared/messages.h"

// What a magic runs in a cell is part of that cell. Any thread may use the atomic members; the rest
// are for the cell's own.
typedef struct {
    _Atomic uint64_t number; // Never 0. A module's own state is stale if it has another's.
    _Atomic CheckLevel check;
    _Atomic uint64_t edition; // As in a CodeOrigin.
    atomic_bool is_interrupted;
    atomic_bool is_profiled;
    // It can write device memory through code that icuda does not see.
    atomic_bool has_foreign_code;
    atomic_bool is_untimed; // Nobody will see its table.
    bool is_later_call;     // It is one launch from Python, of a kernel that has been watched.
    uint64_t last_serial;   // Of the allocations that were there before it.
    const RunSpec *spec;    // Of the innermost run; NULL between cells.
    const struct Library *library;

    // Code that has run once is being run again, to be timed. Its launches then go straight to the
    // device, and no work enters the cell's table.
    atomic_bool is_repeating;
    _Atomic uint64_t repeated_launches;
    atomic_uint repeated_math_kinds; // As in a Measurement.
    // The CPU device keeps such launches to one tier: this one, or else native code. It says when
    // one has had to wait for that.
    atomic_bool repeats_are_interpreted, has_awaited_code;

    // For runtime/device/stream_table.c:
    atomic_uint threads; // That have made a runtime call.
    _Atomic uint64_t devices_used;
    atomic_bool has_waiter, has_hosts_waiter, is_stalled;
} CellRun;

extern CellRun this_cell;
void running_begin_cell(void);

// Ends the cell with `err`, which it takes. On the cell's own thread it does not return, so hold no
// lock. On another thread it returns, and the cell fails at the end of its step.
void running_fail(Error *err);
// Whether the user has asked to stop. Long waits poll this, then call running_fail.
bool running_interrupted(void);
bool running_may_continue(Error *err); // False, with a KeyboardInterrupt, if the user has.

// Calls cell code so that whatever would end the cell ends only that call. False if something did;
// `err` is then left clear if that was an exit(0).
bool running_try(void (*code)(void *context), void *context, Error *err);

#define SITE_OF_CALLER() ((Site)__builtin_return_address(0))
// "In[2]:5", or NULL if it is unknown. Slow. Falls back on the calling thread's stack, then on the
// running step, if `site` is not in a user's line.
char *running_describe(Site site);
// Adds that as a line of `err`, if it is known.
void running_add_place(Error *err, Site site);

// What answers those. The worker installs it; until then there is no cell, so running_fail
// clears the error and returns.
typedef struct {
    void (*fail)(Error *err);
    char *(*describe)(Site site);
    bool (*attempt)(void (*code)(void *context), void *context, Error *err);
} Runner;
void running_install(Runner runner);
