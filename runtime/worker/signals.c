#include "runtime/worker/signals.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "runtime/api/host_probe.h"
#include "runtime/check/unawaited.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/forwarding.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/last_work.h"

enum {
    HANDLER_STACK_BYTES = 1 << 18,
    REPORT_PATIENCE_S = LAST_WORK_PATIENCE_S + 2,
    MISSES_BEFORE_TRAP = 50,
    TRAP_RETRY_US = 1000,
};

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS};

static Fault crash;
static sem_t crash_is_ready;
static int misses; // Interrupts in a row that found the cell inside another library.

// A thread of its own has a stack, and a malloc arena, that the crash has probably spared.
static void *report_crash(void *unused) {
    (void)unused;
    while (sem_wait(&crash_is_ready) != 0)
        continue;
    Error err = {0};
    fault_describe(&crash, &err);
    guard_add_place(&err, &crash.trace);
    guard_put_cause_first(&err);
    last_work_abandon(&err);
}

// The kernel kills the worker once it has the report. If none can be made, the signal does.
static void die_of(const Fault *fault) {
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if (!conversation_is_forked()) {
        if (!atomic_flag_test_and_set(&reported)) {
            crash = *fault;
            sem_post(&crash_is_ready);
        }
        sleep(REPORT_PATIENCE_S);
    }
    signal(fault->signal, SIG_DFL);
    raise(fault->signal);
}

static _Noreturn void leave_interrupted(const siginfo_t *info, const void *context) {
    Fault fault;
    fault_capture(&fault, info, context);
    fault.signal = WIRE_INTERRUPT_SIGNAL;
    misses = 0;
    guard_leave_for(&fault);
}

// To jump out of a library could leave malloc, say, locked. So this waits for a signal that finds
// cell code running; and for a cell that is hardly ever there, it traps the next return.
static void on_interrupt(int number, siginfo_t *info, void *context) {
    (void)number;
    int saved_errno = errno;
    if (!running_interrupted())
        misses = 0;
    this_cell.is_interrupted = true;
    last_work_note_interrupt();
    if (guard_is_active() && library_at(fault_program_counter(context)))
        leave_interrupted(info, context);
    if (guard_is_active() && ++misses >= MISSES_BEFORE_TRAP)
        guard_set_trap(true);
    errno = saved_errno;
}

static void on_trap(const siginfo_t *info, const void *context) {
    if (guard_is_active() && running_interrupted())
        leave_interrupted(info, context);
    if (gettid() == getpid())
        guard_set_trap(false);
    else
        usleep(TRAP_RETRY_US); // The trap is not for this thread, and will soon be gone.
}

static bool was_protected(const siginfo_t *info, const void *context) {
    int saved_errno = errno;
    Fault fault;
    fault_capture(&fault, info, context);
    bool is_caught = unawaited_catch(fault.address, fault.trace.frames, fault.trace.count);
    errno = saved_errno;
    return is_caught;
}

static void on_crash(int number, siginfo_t *info, void *context) {
    uintptr_t stopped = fault_program_counter(context);
    bool is_fetch = (uintptr_t)info->si_addr == stopped;
    if (number == SIGSEGV && info->si_code == SEGV_ACCERR && is_fetch && library_at(stopped)) {
        on_trap(info, context);
        return;
    }
    if (number == SIGSEGV && info->si_code == SEGV_ACCERR && !is_fetch &&
        was_protected(info, context))
        return;
    if (number == SIGSEGV || number == SIGBUS)
        host_probe_catch(context);
    Fault fault;
    fault_capture(&fault, info, context);
    if (guard_is_active() && fault_is_harmless(&fault))
        guard_leave_for(&fault);
    die_of(&fault);
}

static void on_breakpoint(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    if (!forwarding_take_trap(context))
        on_crash(number, info, context);
    errno = saved_errno;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, WIRE_INTERRUPT_SIGNAL);
    sigaction(number, &action, NULL);
}

static void start_threads(void) {
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&crash_is_ready, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t reporter;
    if (pthread_create(&reporter, NULL, report_crash, NULL) == 0)
        pthread_detach(reporter);
    last_work_watch();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void signals_install(void) {
    static char handler_stack[HANDLER_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    start_threads();
    unawaited_install(lines_of_site);
    handle(WIRE_INTERRUPT_SIGNAL, on_interrupt);
    for (size_t i = 0; i < G_N_ELEMENTS(crash_signals); i++)
        handle(crash_signals[i], on_crash);
    // It stands for a call, so it may do all that the callee might, on the caller's stack.
    sigaction(
        SIGTRAP,
        &(struct sigaction){.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO | SA_NODEFER},
        NULL);
}
