// objects.h: the notebook's variables that have destructors, while code is timed. Those that the
// library can copy are put back, and the others are watched.
#pragma once
#include "runtime/shared/messages.h"
#include "runtime/worker/library.h"

typedef struct Objects Objects;

Objects *objects_new(const Library *library, const RunSpec *run);
void objects_free(Objects *objects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Objects, objects_free)

// These three run cell code, so they need a guard.
void objects_save(Objects *objects);
void objects_restore(const Objects *objects);
void objects_discard_copies(Objects *objects);

bool objects_has_copy(const Objects *objects, const char *name);
// Adds the interned names of the variables that have no copy, and whose own bytes have changed.
void objects_list_changed(const Objects *objects, GPtrArray *names);
