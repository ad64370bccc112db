// worker_link.h: the kernel's end of a worker. It starts and replaces the process, forwards its
// output, and holds the descriptors of the memory that outlives it. runtime/shared/messages.h lists
// the messages.
#pragma once
#include <stdint.h>

#include "kernel/compile/toolkit.h"
#include "kernel/display/frontend.h"
#include "runtime/shared/messages.h"

typedef struct WorkerLink WorkerLink;

// Answers a request from the worker that is not the link's own business. It may call
// worker_link_call.
typedef bool WorkerService(const void *context, const Ask *ask, Answer *answer, Error *err);

typedef struct {
    WorkerService *serve;
    // A new array of the Variables that a new worker starts with.
    GArray *(*variables)(const void *context);
    // The worker has gone, and `err` says why. Adds to it what was lost, which includes the memory
    // in `losses` (of Allocation). NULL for a call that runs a program, whose worker is not
    // replaced.
    void (*died)(const void *context, const GArray *losses, Error *err);
} WorkerHooks;

typedef struct {
    const Frontend *frontend;
    const void *context; // Of the hooks.
    WorkerHooks hooks;
} WorkerCaller;

// Starts the first worker and returns without waiting for it. For `is_foreground`, see
// PROCESS_FOREGROUND.
WorkerLink *worker_link_new(const Toolkit *toolkit, bool is_foreground);
// Ends the worker and releases all its memory. Any thread may do it.
void worker_link_free(WorkerLink *link);

bool worker_link_is_alive(const WorkerLink *link);
// Stops the worker and its children, without waiting for them to go.
void worker_link_kill(WorkerLink *link);
// The device memory that is held for the worker.
uint64_t worker_link_block_bytes(const WorkerLink *link);
int worker_link_gpu_arch(const WorkerLink *link); // As the ledger has it.
// As memory_keeper_find_block, once a worker has answered.
int worker_link_find_block(const WorkerLink *link, uint64_t id, uint64_t *bytes);

// Serves the worker until it answers. False for the worker's error, its death or an interrupt. All
// its output has reached the frontend by then. `answer` may be NULL.
bool worker_link_call(WorkerLink *link, const WorkerCaller *caller, const Ask *ask, Answer *answer,
                      Error *err);

// Whether the bytes of a variable hold what may be an address that died with the worker: in its
// own memory, or in an allocation that was lost.
bool worker_link_holds_host_address(const WorkerLink *link, uint64_t address, uint64_t size);
// Gives back the storage of a variable that no worker will have again.
void worker_link_release_variable(WorkerLink *link, uint64_t address, uint64_t size);
