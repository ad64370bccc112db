// fingerprint.h: tells one edit of a kernel from another by what the compiler made of it. Helpers
// and macros count; comments, positions and the other kernels of its module do not.
#pragma once
#include "runtime/launch/loaded_kernel.h"

// The same in every worker, and lasts as long as this one. NULL for what has no code of its own (a
// graph), and for a name that several kernels share. One thread at a time may ask.
const char *fingerprint_of(const LoadedKernel *kernel);
