// pointer_names.h: what a program calls its memory. Its pointers are not notebook variables, so the
// names come from the lines that allocate: `d_a` in `cudaMalloc(&d_a, n)`. Safe from any
// thread.
#pragma once
#include <jansson.h>
#include <stdint.h>

// Keeps a reference to a RunSpec's `pointer_names`. Until then nothing has a name.
void pointer_names_start(json_t *by_line);
// Notes that the line `where`, such as "In[2]:5", has allocated `address`.
void pointer_names_note(const char *where, uint64_t address);
// The name for the last allocation at `address`, or NULL. It lasts for good.
const char *pointer_names_find(uint64_t address);
