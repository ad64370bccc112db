// cores.h: spreads the worker's own loops over the machine's cores.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// Calls `run` once for each index below `count`, on at most `most_threads` threads, and waits. The
// caller's is one of them, and the only one that takes the cell's signals.
void cores_run(void (*run)(void *context, size_t index), void *context, size_t count,
               size_t most_threads);
