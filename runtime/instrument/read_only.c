#include "runtime/instrument/read_only.h"

#include "runtime/instrument/instructions.h"
#include "runtime/instrument/origins.h"

typedef struct {
    const PtxFunction *entry;
    ParameterSet *registers; // For each, the parameters that its value may be made from.
    ParameterSet exposed;    // Those that reach a store, a call or memory.
    bool has_changed;
} Trace;

static ParameterSet set_of(const PtxFunction *entry, const PtxVariable *variable) {
    for (size_t i = 0; i < MIN(entry->parameter_count, 64); i++)
        if (entry->parameters[i] == variable)
            return UINT64_C(1) << i;
    return 0;
}

static ParameterSet sources_of(const Trace *trace, const PtxOperand *operands, size_t count) {
    ParameterSet sources = 0;
    for (const PtxOperand *operand = operands; count-- > 0; operand++) {
        if (operand->kind == PTX_REGISTER)
            sources |= trace->registers[operand->index];
        else if (operand->kind == PTX_VARIABLE)
            sources |= set_of(trace->entry, operand->variable);
        sources |= sources_of(trace, operand->items, operand->item_count);
    }
    return sources;
}

static void assign(Trace *trace, const PtxOperand *target, ParameterSet sources) {
    for (size_t i = 0; i < target->item_count; i++)
        assign(trace, &target->items[i], sources);
    if (target->kind == PTX_REGISTER && sources & ~trace->registers[target->index]) {
        trace->registers[target->index] |= sources;
        trace->has_changed = true;
    }
}

// The address of a parameter itself, which can be loaded from in any space.
static ParameterSet addressed_by(const Trace *trace, const PtxInstruction *instruction) {
    const PtxOperand *source = instruction->operand_count > 1 ? &instruction->operands[1] : NULL;
    return source && source->kind == PTX_VARIABLE ? set_of(trace->entry, source->variable) : 0;
}

static void follow(Trace *trace, const PtxInstruction *instruction) {
    bool is_load = instruction_is(instruction, "ld");
    if (is_load && instruction->space != PTX_PARAM)
        return;
    ParameterSet sources = sources_of(trace, instruction->operands, instruction->operand_count);
    const PtxOperand *target = origins_target(instruction);
    trace->exposed |= addressed_by(trace, instruction);
    if (target && (is_load || !instruction_has_address(instruction)))
        assign(trace, target, sources);
    else
        trace->exposed |= sources;
}

ParameterSet read_only_parameters(const PtxFunction *entry) {
    g_autofree ParameterSet *registers = g_new0(ParameterSet, entry->register_count);
    Trace trace = {.entry = entry, .registers = registers};
    do {
        trace.has_changed = false;
        for (size_t i = 0; i < entry->instruction_count; i++)
            follow(&trace, &entry->instructions[i]);
    } while (trace.has_changed);
    return ~trace.exposed;
}
