// nvcc.h: icuda in the place of NVIDIA's tools, for a shell command on a machine with no GPU.
// The real nvcc still judges each build. An object then keeps its sources, and a program becomes a
// script that has icuda run them.
#pragma once

// `tool` is a name of kernel/magics/nvcc/stand_ins.h, and argv[0] may be the real one's path.
// Returns the exit status, unless another program takes this process's place.
int nvcc_stand_in(const char *tool, char **argv);
