#include "runtime/instrument/instructions.h"

bool instruction_is(const PtxInstruction *instruction, const char *opcode) {
    return g_str_equal(instruction->opcode, opcode);
}

bool instruction_is_barrier(const PtxInstruction *instruction) {
    return instruction_is(instruction, "bar") || instruction_is(instruction, "barrier");
}

bool instruction_has_address(const PtxInstruction *instruction) {
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_ADDRESS)
            return true;
    return false;
}

bool instruction_passes_argument(const PtxInstruction *instruction) {
    return instruction_is(instruction, "st") && instruction->space == PTX_PARAM;
}

bool operands_mention(const PtxOperand *operands, size_t count, int index) {
    for (size_t i = 0; i < count; i++)
        if ((operands[i].kind == PTX_REGISTER && operands[i].index == index) ||
            operands_mention(operands[i].items, operands[i].item_count, index))
            return true;
    return false;
}
