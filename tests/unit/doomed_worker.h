// doomed_worker.h: a child process that uses a keeper's memory as a worker does, and is then
// killed.
#pragma once
#include "kernel/notebook/link/memory_keeper.h"

// Runs `body` in a child that has adopted the keeper's memory, and ends it with SIGKILL. False if
// it ended any other way.
bool doomed_worker_run(MemoryKeeper *keeper, void (*body)(void));

// Criterion's assertions do not work in the child.
#define WORKER_CHECK(condition) doomed_worker_check((condition), #condition, __FILE__, __LINE__)
void doomed_worker_check(bool holds, const char *text, const char *file, int line);

// Zeroed memory that the test shares with the children that it starts from now on.
void *doomed_worker_share(size_t bytes);
