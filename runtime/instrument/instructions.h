// instructions.h: the questions that several passes ask of an instruction.
#pragma once
#include "runtime/ptx/module.h"

bool instruction_is(const PtxInstruction *instruction, const char *opcode);
bool instruction_is_barrier(const PtxInstruction *instruction); // By either of its names.
bool instruction_has_address(const PtxInstruction *instruction);
bool instruction_passes_argument(const PtxInstruction *instruction); // To the call that follows.
// Whether the register `index` is among `operands`, or inside one.
bool operands_mention(const PtxOperand *operands, size_t count, int index);
