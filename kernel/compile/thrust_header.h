// thrust_header.h: Thrust and CUB as a precompiled header for the host's compiler. Private to
// kernel/compile/.
#pragma once
#include "kernel/compile/build.h"

// The path to give to -include in place of the prelude, or NULL if it is not ready. Never waits.
char *thrust_header_find(Compiler *compiler, const char *includes, const char *arch);
