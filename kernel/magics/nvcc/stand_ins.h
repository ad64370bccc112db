// stand_ins.h: with no GPU, a shell command finds icuda first under the names of nvcc and of the
// tools that run its programs. kernel/magics/nvcc/nvcc.h is what icuda then does.
#pragma once
#include <stdbool.h>

// Whether icuda stands in for the program of this name.
bool stand_ins_include(const char *name);
// A scratch folder of links to icuda under those names; NULL if it cannot be made.
char *stand_ins_make(void);
// Takes `environment`, and returns it with `folder` first on PATH.
char **stand_ins_put_first(char **environment, const char *folder);
// Takes that folder off this process's own PATH, so that it finds the real tools.
void stand_ins_leave_path(void);
