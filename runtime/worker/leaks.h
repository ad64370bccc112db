// leaks.h: device memory that a cell allocated and left with no way to reach it.
#pragma once
#include <stdint.h>

// Tells stderr of what has been allocated since `mark`, a memory_last_serial, that no variable or
// static leads to. Any word that could be a pointer counts as one. The devices are idle.
void leaks_report(uint64_t mark);
