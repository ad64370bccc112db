// host_probe.h: tries host memory before a copy does, since a crash inside the driver would cost
// the worker. It depends on the process's handler of SIGSEGV and SIGBUS to call host_probe_catch.
#pragma once
#include <stdbool.h>
#include <stddef.h>

// How many of the `bytes` from `start` can be read, or written. It changes none.
size_t host_probe(const void *start, size_t bytes, bool writes);
// For that handler, with its context. Does not return if this thread's fault came from host_probe.
void host_probe_catch(const void *context);
