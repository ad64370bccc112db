#include "runtime/shared/twin/instructions.h"

#include "runtime/shared/places.h"

bool instruction_is(const PtxInstruction *instruction, const char *opcode) {
    return g_str_equal(instruction->opcode, opcode);
}

bool instruction_is_one_of(const PtxInstruction *instruction, const char *const *opcodes) {
    return g_strv_contains(opcodes, instruction->opcode);
}

bool instruction_is_barrier(const PtxInstruction *instruction) {
    return instruction_is(instruction, "bar") || instruction_is(instruction, "barrier");
}

bool instruction_is_meeting(const PtxInstruction *instruction) {
    static const char *const collectives[] = {"shfl", "vote", "match", "redux", NULL};
    return instruction_is_barrier(instruction)
               ? ptx_has(instruction, "warp")
               : instruction_is_one_of(instruction, collectives) && ptx_has(instruction, "sync");
}

bool instruction_synchronises(const PtxInstruction *instruction) {
    return instruction_is_barrier(instruction) || instruction_is_meeting(instruction) ||
           instruction_is(instruction, "fence") || instruction_is(instruction, "membar");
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

const PtxOperand *instruction_target(const PtxInstruction *instruction) {
    static const char *const only_read[] = {"bar", "barrier", "brx", "call", "nanosleep", NULL};
    if (!instruction->operand_count || instruction->operands[0].kind == PTX_ADDRESS ||
        (instruction_is_one_of(instruction, only_read) && !ptx_has(instruction, "red")))
        return NULL;
    return instruction->operands;
}

const PtxOperand *instruction_callee(const PtxInstruction *instruction) {
    if (!instruction_is(instruction, "call") || !instruction->operand_count)
        return NULL;
    bool has_results = instruction->operand_count > 1 && instruction->operands[0].kind == PTX_LIST;
    return &instruction->operands[has_results];
}

bool instruction_calls(const PtxInstruction *instruction, const char *external) {
    const PtxOperand *callee = instruction_callee(instruction);
    return callee && callee->function && !callee->function->has_body &&
           g_str_equal(callee->function->name, external);
}

bool instruction_fails(const PtxInstruction *instruction) {
    return instruction_is(instruction, "trap") || instruction_calls(instruction, "__assertfail");
}

bool instruction_reads_afresh(const PtxInstruction *instruction) {
    static const char *const fresh[] = {"volatile", "relaxed", "acquire", "cv", "cg", NULL};
    return instruction_is(instruction, "atom") ||
           (instruction_is(instruction, "ld") && ptx_choice(instruction, fresh) >= 0);
}

bool operands_jump_back(const PtxOperand *operands, size_t count, size_t from) {
    for (size_t i = 0; i < count; i++)
        if ((operands[i].kind == PTX_LABEL && (size_t)operands[i].index <= from) ||
            operands_jump_back(operands[i].items, operands[i].item_count, from))
            return true;
    return false;
}

// Lines

const PtxLocation *own_line_find(const json_t *places, const PtxLocation *location) {
    for (; location; location = location->inlined_at) {
        g_autofree char *place = places_describe(places, location->file, location->line);
        if (place)
            return location;
    }
    return NULL;
}

char *own_line_describe(const json_t *places, const PtxLocation *location) {
    location = own_line_find(places, location);
    return location ? places_describe(places, location->file, location->line) : NULL;
}
