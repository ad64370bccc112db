// call_stack.h: where a warp's calls keep their ways back and their saved registers, out of reach
// of a wild write to local memory. It is rows of words, of which each lane has a column.
#pragma once
#include "runtime/cpu/interpreter/frames.h"

// Zero is an empty one.
typedef struct {
    uint32_t heights[LANES];
    uint32_t (*rows)[LANES];
    size_t capacity;
} CallStack;

// These work on the active lanes, which have one height.
void call_stack_push(CallStack *stack, Warp *warp, const Routine *callee, uint32_t place);
// Returns the `place` of each lane's call, until the next push.
const uint32_t *call_stack_pop(CallStack *stack, Warp *warp, const Routine *callee);
