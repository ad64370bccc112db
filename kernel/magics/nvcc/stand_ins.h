// stand_ins.h: with no GPU, a shell command finds icuda first under the names of nvcc and of the
// tools that run its programs. kernel/magics/nvcc/nvcc.h is what icuda then does.
#pragma once
#include <jansson.h>
#include <stdbool.h>

// Whether icuda stands in for the program of this name.
bool stand_ins_include(const char *name);
// A scratch folder of links to icuda under those names; NULL if it cannot be made.
char *stand_ins_make(void);
// From each variable of a command's environment to the entry that goes first in its list, whose
// separator is a colon. They put `folder` on PATH, and preload package/hook/nvcc_hook.c.
json_t *stand_ins_entries(const char *folder);
// Takes those entries out of this process's own environment, so that it finds the real tools.
void stand_ins_leave(void);
