// watchdog.h: ends a compiler that passes the limits on time or memory. It has a thread of its own,
// since several compilers run while the kernel waits for one.
#pragma once
#include "kernel/system/process.h"

typedef struct Watchdog Watchdog;
typedef struct Watch Watch;

// ICUDA_COMPILE_SECONDS and ICUDA_COMPILE_MIB, as they are when a watch starts, replace the limits.
Watchdog *watchdog_new(void);
void watchdog_free(Watchdog *watchdog); // Its watches must have ended.

// Kills the group of `process` if it passes a limit before it ends, or answers on its channel.
Watch *watch_start(Watchdog *watchdog, const Process *process);
// A draft's limits are lower. Accepts NULL.
void watch_set_draft(Watch *watch, bool is_draft);
// Frees `watch`, which may be NULL. Fails, naming the limit, if the group was killed; `err` may be
// NULL.
bool watch_end(Watch *watch, Error *err);
