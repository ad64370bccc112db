// specials.h: the special registers, such as %tid.x.
#pragma once
#include <vector_types.h>

#include "runtime/cpu/interpreter/machine.h"

typedef enum { CHANGES_BY_THREAD, CHANGES_BY_BLOCK, CHANGES_WITH_TIME } Variation;

typedef struct {
    const char *name;
    Variation variation;
    uint64_t (*read)(const Warp *warp, unsigned lane, int detail);
    int detail;
} Special;

const Special *specials_find(const char *name); // NULL if the CPU device has none of that name.
bool specials_differ_by_lane(const Special *special);
// A thread's place in its block.
uint3 specials_thread_index(const Warp *warp, unsigned lane);
