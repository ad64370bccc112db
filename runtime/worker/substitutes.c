#include "runtime/worker/substitutes.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "runtime/check/check_clock.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/clocks.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/guard.h"

static void end_cell(int status, Error *err) {
    fflush(NULL);
    if (conversation_is_forked())
        _exit(status);
    guard_leave(err);
}

static void cell_exit(int status) {
    Error err = {0};
    if (status != 0 && !conversation_is_forked()) {
        error_set(&err, ERROR_EXIT_STATUS, "the cell called exit with status %d", status);
        err.status = status & UINT8_MAX;
        guard_add_place(&err, NULL);
    }
    end_cell(status, &err);
}

// The `return` has left no frame, so its line is not known.
void icuda_returned(int status) {
    Error err = {0};
    if (status != 0)
        error_set(&err, ERROR_EXIT_STATUS, "the cell returned status %d", status);
    err.status = status & UINT8_MAX;
    end_cell(status, &err);
}

// The compiler's own file name and line would mean nothing to the user.
static void cell_assert_fail(const char *expression, const char *file, unsigned line,
                             const char *function) {
    (void)file, (void)line, (void)function;
    if (conversation_is_forked())
        g_error("assertion failed: %s", expression);
    Error err = {0};
    error_set(&err, ERROR_HOST_CRASH, "assertion failed in host code: %s", expression);
    err.status = -SIGABRT;
    guard_add_place(&err, NULL);
    guard_leave(&err);
}

// An interrupt cuts a sleep short, and the cell must not go on as if it had slept.
static int after_sleep(int result) {
    if (running_interrupted() && guard_is_active()) {
        Fault interrupt = {.signal = WIRE_INTERRUPT_SIGNAL};
        trace_take(&interrupt.trace);
        guard_leave_for(&interrupt);
    }
    return result;
}

static unsigned cell_sleep(unsigned seconds) {
    return (unsigned)after_sleep((int)sleep(seconds));
}

static int cell_usleep(useconds_t microseconds) {
    return after_sleep(usleep(microseconds));
}

static int cell_nanosleep(const struct timespec *time, struct timespec *left) {
    return after_sleep(nanosleep(time, left));
}

static int cell_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                                struct timespec *left) {
    struct timespec real = flags & TIMER_ABSTIME ? check_clock_real_deadline(clock, *time) : *time;
    return after_sleep(clock_nanosleep(clock, flags, &real, left));
}

static int cell_pause(void) {
    return after_sleep(pause());
}

static const Substitute substitutes[] = {
    {"exit", (AnyFunction *)cell_exit},
    {"_exit", (AnyFunction *)cell_exit},
    {"_Exit", (AnyFunction *)cell_exit},
    {"quick_exit", (AnyFunction *)cell_exit},
    {"__assert_fail", (AnyFunction *)cell_assert_fail},
    {"sleep", (AnyFunction *)cell_sleep},
    {"usleep", (AnyFunction *)cell_usleep},
    {"nanosleep", (AnyFunction *)cell_nanosleep},
    {"clock_nanosleep", (AnyFunction *)cell_clock_nanosleep},
    {"pause", (AnyFunction *)cell_pause},
    {NULL, NULL},
};

void substitutes_apply_table(const Library *library, const Substitute *table) {
    for (; table->symbol; table++) {
        Import *import = library_import(library, table->symbol);
        if (import && !import->own_data)
            image_redirect(import, (void *)(uintptr_t)table->function);
    }
}

void substitutes_apply(const Library *library) {
    substitutes_apply_table(library, clocks_substitutes);
    substitutes_apply_table(library, substitutes);
}
