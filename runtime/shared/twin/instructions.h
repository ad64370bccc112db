// instructions.h: the questions that several passes ask of an instruction.
#pragma once
#include "runtime/shared/ptx/module.h"

bool instruction_is(const PtxInstruction *instruction, const char *opcode);
bool instruction_is_one_of(const PtxInstruction *instruction, const char *const *opcodes);
bool instruction_is_barrier(const PtxInstruction *instruction); // By either of its names.
// Whether lanes of a warp meet at it: __syncwarp, or a shuffle, a vote or the like with a mask.
bool instruction_is_meeting(const PtxInstruction *instruction);
bool instruction_synchronises(const PtxInstruction *instruction); // It is either, or a fence.
bool instruction_has_address(const PtxInstruction *instruction);
bool instruction_passes_argument(const PtxInstruction *instruction); // To the call that follows.
// Whether the register `index` is among `operands`, or inside one.
bool operands_mention(const PtxOperand *operands, size_t count, int index);
// The registers and lists of them that it sets, or NULL.
const PtxOperand *instruction_target(const PtxInstruction *instruction);
// The operand that names what a `call` calls; NULL for any other instruction.
const PtxOperand *instruction_callee(const PtxInstruction *instruction);
bool instruction_calls(const PtxInstruction *instruction, const char *external);
bool instruction_fails(const PtxInstruction *instruction); // It is a trap or a failed assert.
// Whether it reads memory in a way that sees what other threads have just written.
bool instruction_reads_afresh(const PtxInstruction *instruction);
// Whether a label among `operands` is at or before the instruction `from`.
bool operands_jump_back(const PtxOperand *operands, size_t count, size_t from);

// The user's own line behind an instruction, which may be inlined from a header. `places` is as in
// runtime/shared/places.h.

// The innermost of the user's lines at `location`, or NULL.
const PtxLocation *own_line_find(const json_t *places, const PtxLocation *location);
// The same as "In[2]:5".
char *own_line_describe(const json_t *places, const PtxLocation *location);
