// host_effects.h: what %timeit's code does on the host, beyond the variables that are mere bytes.
// Objects that can be copied are put back, and the rest is found so that the cell can name it.
#pragma once
#include "runtime/shared/messages.h"
#include "runtime/worker/library.h"

typedef struct HostEffects HostEffects;

HostEffects *host_effects_new(const Library *library, const RunSpec *run);
void host_effects_free(HostEffects *effects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostEffects, host_effects_free)

// These run cell code, and take a HostEffects. The second is for before each run but the first, and
// the third for after the last.
void host_effects_save(void *effects);
void host_effects_undo(void *context);
void host_effects_finish(void *effects);

// Adds the interned names of the variables that keep a change, and of those that lead to host
// memory which the timed code may have written.
void host_effects_list(const HostEffects *effects, GPtrArray *changed, GPtrArray *pointers);
