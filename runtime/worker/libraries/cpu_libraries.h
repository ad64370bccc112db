// cpu_libraries.h: the calls of NVIDIA's libraries that the CPU device has. None of this folder
// needs those libraries' headers, so it spells out the few of their numbers that it uses.
#pragma once
#include "runtime/shared/nvidia_libraries.h"

// The function that a cell is to call for `symbol`, or NULL.
void *cpu_libraries_find(const char *symbol);
bool cpu_libraries_have(const NvidiaLibrary *library); // Any part of it.
