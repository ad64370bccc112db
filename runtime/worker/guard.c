#include "runtime/worker/guard.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <unistd.h>

#include "runtime/shared/messages.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/last_work.h"

struct Guard {
    sigjmp_buf landing;
    Error error;
    Fault fault;
};

typedef struct {
    const Library *library;
    const IcudaStep *step;
} Position;

static _Thread_local Guard *volatile active;
static atomic_bool trap_is_set;
static struct {
    GMutex lock; // For the two below, which other threads use.
    Position position;
    Error thread_error;
} shared;

static Position current_position(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared.lock);
    return shared.position;
}

static Position move_to(Position next) {
    g_mutex_lock(&shared.lock);
    Position previous = shared.position;
    shared.position = next;
    g_mutex_unlock(&shared.lock);
    return previous;
}

static char *describe_trace(const Trace *trace) {
    Trace own;
    if (!trace)
        trace_take(&own);
    char *place = lines_of_trace(trace ? trace : &own);
    if (place)
        return place;
    Position now = current_position();
    return now.step ? lines_of_step(now.library, now.step) : NULL;
}

static char *describe(Site site) {
    char *place = lines_of_site(site);
    return place ? place : describe_trace(NULL);
}

// An error that says no more than its headline has no place yet.
static void fail(Error *err) {
    if (err->kind && err->kind != ERROR_INTERRUPT && error_is_bare(err))
        guard_add_place(err, NULL);
    if (active)
        guard_leave(err);
    g_mutex_lock(&shared.lock);
    if (!shared.thread_error.kind)
        error_move(&shared.thread_error, err);
    g_mutex_unlock(&shared.lock);
}

static bool attempt(CellFunction *code, void *context, Error *err) {
    Position now = current_position();
    return guard_run(now.library, now.step, code, context, err);
}

void guard_install(void) {
    running_install((Runner){fail, describe, attempt});
    Trace trace;
    trace_take(&trace); // The first one loads the unwinder, which a signal handler must not.
}

G_GNUC_NO_INLINE static void enter_below_gap(const Library *library, CellFunction *function,
                                             void *argument) {
    char gap[GUARD_GAP_BYTES];
    library->enter(function, argument);
    __asm__ volatile("" : : "r"(gap) : "memory"); // Keeps it, and this frame.
}

// OpenMP cannot be told that its team has lost a thread.
static bool is_in_parallel_region(void) {
    void *openmp = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    int (*level)(void);
    *(void **)&level = dlsym(openmp ? openmp : RTLD_DEFAULT, "omp_get_level");
    return level && level() > 0;
}

static bool enter(Guard *guard, const Library *library, CellFunction *function, void *argument) {
    if (sigsetjmp(guard->landing, true))
        return false;
    active = guard;
    enter_below_gap(library, function, argument);
    return true;
}

static _Noreturn void abandon(Error *err) {
    if (!err->kind)
        error_set(err, ERROR_EXIT_STATUS, "exit(0) was called while the cell had other threads");
    last_work_abandon(err);
}

bool guard_run(const Library *library, const IcudaStep *step, CellFunction *function,
               void *argument, Error *err) {
    Guard guard = {0};
    Guard *outer = active;
    Position previous = move_to((Position){library, step});
    bool finished = enter(&guard, library, function, argument);
    active = outer;
    guard_set_trap(false);
    if (conversation_is_forked())
        _exit(!finished);

    if (guard.fault.signal) {
        fault_describe(&guard.fault, &guard.error);
        guard_add_place(&guard.error, &guard.fault.trace);
    }
    if (!finished)
        guard_put_cause_first(&guard.error);
    if (!finished && is_in_parallel_region())
        abandon(&guard.error);
    move_to(previous);
    return finished ? guard_check_threads(err) : error_move(err, &guard.error);
}

bool guard_has_cell(void) {
    return current_position().library != NULL;
}

bool guard_check_threads(Error *err) {
    g_mutex_lock(&shared.lock);
    bool ok = !shared.thread_error.kind || error_move(err, &shared.thread_error);
    g_mutex_unlock(&shared.lock);
    return ok;
}

void guard_put_cause_first(Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shared.lock);
    if (shared.thread_error.kind != ERROR_UNSUPPORTED ||
        (err->kind != ERROR_HOST_CRASH && err->kind != ERROR_EXIT_STATUS))
        return;
    error_add_line(&shared.thread_error, "Afterwards, %s: %s", error_name(err->kind), err->message);
    error_move(err, &shared.thread_error);
}

Guard *guard_suspend(void) {
    Guard *guard = active;
    active = NULL;
    return guard;
}

void guard_resume(Guard *guard) {
    active = guard;
}

bool guard_is_active(void) {
    return active != NULL;
}

void guard_leave_for(const Fault *fault) {
    Guard *guard = guard_suspend();
    guard->fault = *fault;
    siglongjmp(guard->landing, 1);
}

void guard_hold_interrupts(bool held) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, WIRE_INTERRUPT_SIGNAL);
    pthread_sigmask(held ? SIG_BLOCK : SIG_UNBLOCK, &interrupt, NULL);
    if (held)
        guard_set_trap(false);
}

void guard_set_trap(bool set) {
    if (atomic_exchange(&trap_is_set, set) != set)
        library_set_all_runnable(!set);
}

void guard_leave(Error *err) {
    Guard *guard = guard_suspend();
    if (!guard)
        abandon(err);
    error_move(&guard->error, err);
    siglongjmp(guard->landing, 1);
}

void guard_add_place(Error *err, const Trace *trace) {
    g_autofree char *place = describe_trace(trace);
    if (place)
        error_add_line(err, "  %s", place);
}
