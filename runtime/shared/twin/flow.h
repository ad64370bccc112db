// flow.h: the basic blocks of a function, and the ways between them.
#pragma once
#include "runtime/shared/ptx/module.h"

typedef struct {
    size_t first, end; // Its instructions.
    // Of unsigned, as is the next. A branch's target comes first. `count` stands for the way out.
    GArray *next;
    GArray *deciders; // The blocks whose last instruction decides whether this one runs.
    unsigned join;    // The first block that every way from this one comes to, or `count`.
} FlowBlock;

typedef struct {
    FlowBlock *blocks;
    unsigned count;
    unsigned *block_of; // By instruction; one past the last gives `count`.
    GArray *order;      // Of unsigned: the blocks that can run, each before those that it leads to.
} Flow;

Flow flow_of(const PtxFunction *function);
void flow_clear(Flow *flow);
// A new array, by block, of whether the end of that block can lead to `target`.
bool *flow_leading_to(const Flow *flow, unsigned target);

// Whether it is a branch, a return or an exit.
bool flow_is_jump(const PtxInstruction *instruction);
