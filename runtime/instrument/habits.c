#include "runtime/instrument/habits.h"

#include "runtime/instrument/instructions.h"

typedef struct {
    const PtxModule *module;
    bool *visited; // By the function's index.
    bool has_loop, has_fresh_read, has_call;
    unsigned accesses;
} Walk;

// The compiler gives an atomic a result even where the source ignores it, as a histogram's does.
static bool result_is_used(const PtxFunction *function, const PtxInstruction *atomic) {
    if (!atomic->operand_count || atomic->operands[0].kind != PTX_REGISTER)
        return true;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *other = &function->instructions[i];
        if (other != atomic &&
            operands_mention(other->operands, other->operand_count, atomic->operands[0].index))
            return true;
    }
    return false;
}

static bool is_fresh_read(const PtxFunction *function, const PtxInstruction *instruction) {
    static const char *const fresh[] = {"volatile", "relaxed", "acquire", "cv", "cg", NULL};
    if (instruction_is(instruction, "membar") || instruction_is(instruction, "fence"))
        return true;
    if (instruction->space != PTX_GENERIC && instruction->space != PTX_GLOBAL)
        return false;
    if (instruction_is(instruction, "atom"))
        return result_is_used(function, instruction);
    return instruction_is(instruction, "ld") && ptx_choice(instruction, fresh) >= 0;
}

static void walk_function(Walk *walk, const PtxFunction *function);

static void walk_call(Walk *walk, const PtxInstruction *call) {
    walk->has_call = true;
    for (size_t i = 0; i < call->operand_count; i++) {
        if (call->operands[i].kind == PTX_FUNCTION) {
            walk_function(walk, call->operands[i].function);
            return;
        }
    }
    for (size_t i = 0; i < walk->module->function_count; i++) // It is through a pointer.
        if (!walk->module->functions[i]->is_entry)
            walk_function(walk, walk->module->functions[i]);
}

static void walk_function(Walk *walk, const PtxFunction *function) {
    if (walk->visited[function->index])
        return;
    walk->visited[function->index] = true;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        for (size_t j = 0; j < instruction->operand_count; j++) {
            const PtxOperand *operand = &instruction->operands[j];
            walk->has_loop |= operand->kind == PTX_LABEL && (size_t)operand->index <= i;
            walk->accesses += operand->kind == PTX_ADDRESS && instruction->space != PTX_PARAM;
        }
        walk->has_fresh_read = walk->has_fresh_read || is_fresh_read(function, instruction);
        if (instruction_is(instruction, "call"))
            walk_call(walk, instruction);
    }
}

Habits habits_of(const PtxModule *module, const PtxFunction *entry) {
    g_autofree bool *visited = g_new0(bool, module->function_count);
    Walk walk = {.module = module, .visited = visited};
    walk_function(&walk, entry);
    return (Habits){.may_wait = walk.has_loop && walk.has_fresh_read,
                    .only_stores = walk.accesses <= 1 && !walk.has_call};
}
