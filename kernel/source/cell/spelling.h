// spelling.h: the name that a misspelt one was meant to be.
#pragma once
#include "kernel/source/cell/mentions.h"

// The language's own names, and the functions, types and constants of the CUDA headers in
// `include_folders`, which is NULL-terminated.
Mentions *spelling_list_built_ins(const char *const *include_folders);
// The first of the nearest of `names`, which is `typed` if that is one. NULL if none is near.
const char *spelling_find_nearest(const GPtrArray *names, const char *typed);
// How many letters must be added, dropped, changed or swapped to make one of the other.
int spelling_distance(const char *a, const char *b);
