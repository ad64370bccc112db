// backlog.h: atomic updates of a few places, which a core holds back and then does many at a time.
// Cores that did each at once would spend their time in taking cache lines from each other.
//
// No thread can tell: nothing reads these updates' results, the program has no way to wait for
// another block, and any other access to such an array by this core has them done first.
#pragma once
#include "runtime/cpu/interpreter/machine.h"
#include "runtime/cpu/interpreter/regions.h"

// One instruction of one warp.
typedef struct Updates Updates;
struct Updates {
    char *places[LANES];
    uint64_t firsts[LANES]; // The operands.
    Mask lanes;
    bool share_place;
    size_t bytes;
    const void *form;
    void (*apply)(const Updates *updates);
};

typedef struct Backlog Backlog;

// False for an instruction by which a program may order or await other blocks' work. That leaves
// out atomics whose results are read.
bool backlog_can_go_with(const PtxInstruction *instruction);

// The block's backlog takes updates of this form in the region around `address`, unless this is
// false.
bool backlog_open(Block *block, uint64_t address, const void *form, Region *region);
void backlog_hold(Backlog *backlog, const Updates *updates);
// In place of that, for sums of 32-bit integers.
void backlog_tally(Backlog *backlog, const Updates *updates);
// For any other access. If `region` has updates held, all are done, and no more are taken.
void backlog_make_way(Backlog *backlog, const Region *region);
void backlog_finish(Backlog *backlog); // Does what it holds, and frees it. Accepts NULL.
