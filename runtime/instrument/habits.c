#include "runtime/instrument/habits.h"

#include <string.h>

typedef struct {
    const PtxModule *module;
    bool *visited; // By the function's index.
    bool has_loop, has_fresh_read, has_call;
    unsigned accesses;
} Survey;

static bool is(const PtxInstruction *instruction, const char *opcode) {
    return strcmp(instruction->opcode, opcode) == 0;
}

static bool mentions(const PtxOperand *operands, size_t count, int index) {
    for (size_t i = 0; i < count; i++)
        if ((operands[i].kind == PTX_REGISTER && operands[i].index == index) ||
            mentions(operands[i].items, operands[i].item_count, index))
            return true;
    return false;
}

// The compiler gives an atomic a result even where the source ignores it, as a histogram's does.
static bool result_is_used(const PtxFunction *function, const PtxInstruction *atomic) {
    if (!atomic->operand_count || atomic->operands[0].kind != PTX_REGISTER)
        return true;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *other = &function->instructions[i];
        if (other != atomic &&
            mentions(other->operands, other->operand_count, atomic->operands[0].index))
            return true;
    }
    return false;
}

static bool is_fresh_read(const PtxFunction *function, const PtxInstruction *instruction) {
    static const char *const fresh[] = {"volatile", "relaxed", "acquire", "cv", "cg", NULL};
    if (is(instruction, "membar") || is(instruction, "fence"))
        return true;
    if (instruction->space != PTX_GENERIC && instruction->space != PTX_GLOBAL)
        return false;
    if (is(instruction, "atom"))
        return result_is_used(function, instruction);
    return is(instruction, "ld") && ptx_choice(instruction, fresh) >= 0;
}

static void survey_function(Survey *survey, const PtxFunction *function);

static void survey_call(Survey *survey, const PtxInstruction *call) {
    survey->has_call = true;
    for (size_t i = 0; i < call->operand_count; i++) {
        if (call->operands[i].kind == PTX_FUNCTION) {
            survey_function(survey, call->operands[i].function);
            return;
        }
    }
    for (size_t i = 0; i < survey->module->function_count; i++) // It is through a pointer.
        if (!survey->module->functions[i]->is_entry)
            survey_function(survey, survey->module->functions[i]);
}

static void survey_function(Survey *survey, const PtxFunction *function) {
    if (survey->visited[function->index])
        return;
    survey->visited[function->index] = true;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        for (size_t j = 0; j < instruction->operand_count; j++) {
            const PtxOperand *operand = &instruction->operands[j];
            survey->has_loop |= operand->kind == PTX_LABEL && (size_t)operand->index <= i;
            survey->accesses += operand->kind == PTX_ADDRESS && instruction->space != PTX_PARAM;
        }
        survey->has_fresh_read = survey->has_fresh_read || is_fresh_read(function, instruction);
        if (is(instruction, "call"))
            survey_call(survey, instruction);
    }
}

Habits habits_of(const PtxModule *module, const PtxFunction *entry) {
    g_autofree bool *visited = g_new0(bool, module->function_count);
    Survey survey = {.module = module, .visited = visited};
    survey_function(&survey, entry);
    return (Habits){.may_wait = survey.has_loop && survey.has_fresh_read,
                    .only_stores = survey.accesses <= 1 && !survey.has_call};
}
