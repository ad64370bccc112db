// host_values.h: a copy of the host's variables that are no more than their bytes. It may be
// moved, and may outlive the worker.
#pragma once
#include "runtime/shared/messages.h"

// The stack frame that timed code is written in, and the addresses of the locals that it names.
typedef struct {
    char *low, *high;
    const uintptr_t *named;
    size_t named_count;
} Frame;

typedef struct HostValues HostValues;

// The room that host_values_save needs. `frame` may be empty. With `run`, only the variables that
// it binds are saved.
size_t host_values_size(Frame frame, const RunSpec *run);
HostValues *host_values_save(void *room, Frame frame, const RunSpec *run);
// Puts back what has changed. Unless it `is_thorough`, a large variable that no earlier call found
// changed is not looked at. A variable whose old address may have been freed, or whose new one
// would leak, stays as it is from then on.
void host_values_restore(HostValues *values, bool is_thorough);
// The same for those that an earlier worker saved.
void host_values_recover(HostValues *values);
// Puts back every variable that still exists, whatever it holds.
void host_values_put_back(const HostValues *values);
// Adds the interned names of those that stayed. "" stands for the frame's.
void host_values_list_stayed(const HostValues *values, GPtrArray *names);

// Whether `word` is the address of memory that is neither a variable nor one of our allocations.
bool host_values_is_foreign_address(uint64_t word);
