// forwarding.h: a value may lead to the code of an earlier cell, by a pointer or a vtable. After an
// edit, a call of such code goes to its newest version, or is a LostValue if that does not fit.
#pragma once
#include "runtime/shared/messages.h"
#include "runtime/worker/library.h"

// Loads and binds the library of `run`, and runs none of its steps. NULL on failure.
typedef Library *LibraryLoader(const RunSpec *run, Error *err);
void forwarding_install(LibraryLoader *load);

// `library` has been bound for a run, and so is up to date. All others may not be.
void forwarding_note_run(Library *library, CodeOrigin origin);
// What a call of `function` would come to. Safe from any thread; it may fail the cell.
const void *forwarding_follow(const void *function);
// Between these, the calling thread runs code as it was. A value is destroyed as it was made.
void forwarding_suspend(void);
void forwarding_resume(void);

// For the handler of SIGTRAP, with its context. False if the trap is none of these.
bool forwarding_take_trap(void *context);
