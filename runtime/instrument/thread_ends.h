// thread_ends.h: the ways in which a twin's thread ends: as the kernel's would, at a failed assert
// or a trap, or because the host has asked it to stop.
#pragma once
#include "runtime/instrument/emit.h"

void thread_ends_declare(GString *out); // For the start of each function.
// What comes before the instruction at `index`: a failed assert, the test of a call's target, or
// the look at the host's signal that every loop takes now and then.
void thread_ends_before(Body *body, size_t index);
// Puts `instruction` if it is an exit, a kernel's return or a trap. False for any other.
bool thread_ends_put(Body *body, const PtxInstruction *instruction);
// The end of a scout's function, where its failed tests go.
void thread_ends_put_doubted(Body *body);
