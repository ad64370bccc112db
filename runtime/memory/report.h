// report.h: allocations in the user's words.
#pragma once
#include <jansson.h>
#include <stdint.h>

#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"

// The name that reaches the allocation now: a device variable's own, or that of a top-level pointer
// to its start. One that only Python holds keeps its last. NULL if it has none. Borrowed.
const char *allocation_name(const Allocation *allocation);
// What every report calls it: its name, or else such as "unnamed memory allocated at In[2]:5".
char *allocation_label(const Allocation *allocation);

// Sets an OutOfMemory with what was asked, what is free, and the largest holders among `live`
// (const Allocation *) that draw on the same memory as `asked`.
void report_out_of_memory(Error *err, const Allocation *asked, uint64_t free_bytes,
                          uint64_t total_bytes, const GPtrArray *live);
// Sets the error for freeing `address`, which lies in `holder`: live, freed, or NULL for neither.
void report_bad_free(Error *err, uint64_t address, const Allocation *holder);
// From now on, reports take the memory for a program's, which is not all that the notebook holds.
void report_speak_of_program(void);

// What a program calls its memory. Its pointers are not notebook variables, so the names come from
// the lines that allocate: `d_a` in `cudaMalloc(&d_a, n)`. Safe from any thread.

// Keeps a reference to a RunSpec's `pointer_names`. Until then nothing has a name.
void pointer_names_start(json_t *by_line);
// Notes that the line `where`, such as "In[2]:5", has allocated `address`.
void pointer_names_note(const char *where, uint64_t address);
// Tells a notebook's user that `allocation` will not outlive the worker, and why.
void report_mortal(const Allocation *allocation);
