// guard.h: runs cell code so that it can be left at any point. It answers runtime/base/running.h.
#pragma once
#include "runtime/worker/fault.h"

typedef struct Guard Guard;

// The stack that is left free above cell code. Work after a jump runs there, and so spares the
// frames that the cell's other threads may still be using.
enum { GUARD_GAP_BYTES = 1 << 18 };

void guard_install(void);

// Calls `function`, which is code of `library` on behalf of `step`, if any. False if it did not
// reach its end; `err` is then left clear if that was for an exit(0).
bool guard_run(const Library *library, const IcudaStep *step, CellFunction *function,
               void *argument, Error *err);
bool guard_has_cell(void); // Whether any thread is inside guard_run.
// False, with the error, if another thread has called running_fail since this was last asked.
bool guard_check_threads(Error *err);
// If such an error is an Unsupported, puts it before `err`, a crash or an exit that it has probably
// caused.
void guard_put_cause_first(Error *err);
// Between these two the calling thread counts as outside cell code, and nothing jumps.
Guard *guard_suspend(void);
void guard_resume(Guard *guard);

// Whether the calling thread is inside guard_run. Safe in a signal handler, as are the next two.
bool guard_is_active(void);
// Leaves the calling thread's guard_run, with the error that describes `fault`.
_Noreturn void guard_leave_for(const Fault *fault);
// While they are held, cell code on this thread runs to its end.
void guard_hold_interrupts(bool held);
// Makes cell code fault when it next runs, until guard_run ends or this is called with false.
void guard_set_trap(bool set);

// Takes `err`, which may be clear, and leaves guard_run with it. Outside one there is nowhere to
// go, so the worker ends.
_Noreturn void guard_leave(Error *err);
// Adds the user's line in `trace` (the calling thread's, if NULL), or else the running step's.
void guard_add_place(Error *err, const Trace *trace);
