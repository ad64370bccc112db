// last_work.h: what becomes of the device's work when the worker is about to be replaced.
#pragma once
#include "runtime/shared/error.h"

// Starts the thread that ends the worker when an interrupt finds it stuck in a kernel that the
// device cannot stop. The calling thread has every signal blocked.
void last_work_watch(void);
// Tells that thread of an interrupt. Safe in a signal handler.
void last_work_note_interrupt(void);

enum { LAST_WORK_PATIENCE_S = 2 };
// Gives queued work that long to finish and print, adds to `err` if it did not, and ends the
// worker. It depends on no lock that the crashed code may hold.
_Noreturn void last_work_abandon(Error *err);
