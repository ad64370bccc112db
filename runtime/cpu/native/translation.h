// translation.h: a program as C, for the host's compiler.
#pragma once
#include "runtime/cpu/native/plan.h"

// Its library has `NativeFunction *const` of this name: one for each place, as in NativeCode.
#define NATIVE_ENTRIES "icuda_native_entries"

// NULL if the program is so long that compiling it would take minutes.
char *translation_write(const Program *program, size_t *site_count);
