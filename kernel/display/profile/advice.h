// advice.h: what most slows the profiled kernels, and what to change. docs/profiling.md says when
// each piece of it is given.
#pragma once
#include "kernel/display/profile/measures.h"

enum { ADVICE_LIMIT = 3 };

typedef struct {
    const char *kind; // One word, for programs.
    const KernelProfile *kernel;
    const char *place;           // NULL if it is about the whole kernel.
    const ProfileAccess *access; // May be NULL.
    double saving;               // As a cost.
    char *text;
} Advice;

// A new array of Advice, the most useful first. `sources` leads from a label to its text.
GArray *advice_find(const Profile *profile, const json_t *sources);

// Within advice*.c. These two append what they find.

#define ADVICE_LEAST_SHARE 0.1 // Of its kernel's cost, which following it has to save.
void advice_on_memory(const KernelProfile *kernel, GArray *all);
void advice_on_execution(const Profile *profile, const KernelProfile *kernel, const json_t *sources,
                         GArray *all);
