// worker_process.h: one worker process, as something to wait for, to hear from and to stop.
#pragma once
#include "kernel/compile/toolkit.h"
#include "kernel/display/frontend.h"
#include "kernel/notebook/link/assert_filter.h"
#include "kernel/system/process.h"

typedef struct {
    Process process;       // Its `pid` is 0 when there is no worker.
    int exit_fd;           // Readable once it has ended; -1 where the system has no such thing.
    int64_t give_up_at_us; // When an interrupt will have gone unheeded; 0 if there is none.
    AssertFilter asserts;
} WorkerProcess;

typedef enum {
    WORKER_HAS_MESSAGE, // Or has closed its channel.
    WORKER_HAS_ENDED,
    WORKER_IGNORES_INTERRUPT,
} WorkerEvent;

bool worker_process_start(WorkerProcess *worker, const Toolkit *toolkit, bool is_foreground,
                          Error *err);
// Forwards output, and passes on an interrupt, until one of the events.
WorkerEvent worker_process_wait(WorkerProcess *worker, const Frontend *frontend);
// Forwards all that has been written so far.
void worker_process_drain(WorkerProcess *worker, const Frontend *frontend);
// Kills it and waits for that. What it wrote and sent can still be read, without blocking.
void worker_process_kill(WorkerProcess *worker);
// Releases it, and sets `err` (which may be NULL) to how it ended, calling it `name`.
void worker_process_finish(WorkerProcess *worker, const char *name, Error *err);

// Which worker to start. A worker implements the CUDA runtime API, whose layouts and signatures
// differ between major versions, so there is one for each beside the kernel's binary.

// The path of the worker for cells that are compiled with `toolkit`; NULL if there is none.
char *worker_process_find_binary(const Toolkit *toolkit, Error *err);
