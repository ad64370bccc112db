// thread_ends.h: the ways in which a twin's thread ends: as the kernel's would, at a failed assert
// or a trap, or because it cannot or need not go on.
#pragma once
#include "runtime/shared/twin/emit.h"

void thread_ends_declare(const Body *body, GString *out); // For the start of each function.
// What comes before the instruction at `index`: the tests that a call can be made, or the look at
// the host's signal that every loop takes now and then.
void thread_ends_before(Body *body, size_t index);
// Puts the instruction if it is an exit, a kernel's return, a trap or a failed assert. False for
// any other.
bool thread_ends_put(Body *body, size_t index);
