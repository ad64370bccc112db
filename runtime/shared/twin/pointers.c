#include "runtime/shared/twin/pointers.h"

#include "runtime/shared/twin/instructions.h"

// No device has memory outside these.
#define LOWEST_ADDRESS (UINT64_C(1) << 32)
#define HIGHEST_ADDRESS (UINT64_C(1) << 48)

enum { LONGEST_CHAIN = 32 };

typedef struct {
    SourceSet sources;
    GArray *setters;
} Register;

struct Pointers {
    const PtxFunction *function;
    GArray *sources;
    Register registers[];
};

static SourceSet set_of(Pointers *pointers, Source source) {
    guint index = 0;
    for (; index < pointers->sources->len; index++) {
        Source known = g_array_index(pointers->sources, Source, index);
        if (known.parameter == source.parameter && known.at == source.at &&
            known.is_map == source.is_map)
            break;
    }
    if (index == SOURCES_MAX)
        return SOURCE_UNKNOWN;
    if (index == pointers->sources->len)
        g_array_append_val(pointers->sources, source);
    return UINT64_C(1) << index;
}

const GArray *pointers_setters_of(const Pointers *pointers, int index) {
    return pointers->registers[index].setters;
}

static const PtxInstruction *first_setter(const Pointers *pointers, const PtxOperand *operand) {
    const GArray *setters =
        operand->kind == PTX_REGISTER ? pointers->registers[operand->index].setters : NULL;
    return setters ? &pointers->function->instructions[g_array_index(setters, size_t, 0)] : NULL;
}

static bool copies(const PtxInstruction *instruction) {
    return (instruction_is(instruction, "mov") || instruction_is(instruction, "cvta")) &&
           instruction->operand_count == 2 && instruction->operands->kind == PTX_REGISTER;
}

bool pointers_find_parameter(const Pointers *pointers, const PtxOperand *operand, Source *place) {
    uint64_t offset = 0;
    if (operand->kind == PTX_ADDRESS) {
        offset = (uint64_t)operand->offset;
        operand = operand->items;
    }
    for (int steps = 0; operand->kind == PTX_REGISTER && steps < LONGEST_CHAIN; steps++) {
        const GArray *setters = pointers->registers[operand->index].setters;
        const PtxInstruction *setter = first_setter(pointers, operand);
        if (!setters || setter->guard || setters->len > 1)
            return false;
        if (instruction_is(setter, "add") && setter->operand_count == 3 &&
            setter->operands[2].kind == PTX_INTEGER)
            offset += setter->operands[2].bits;
        else if (!copies(setter))
            return false;
        operand = &setter->operands[1];
    }
    const PtxFunction *function = pointers->function;
    for (size_t i = 0; function->is_entry && i < function->parameter_count; i++) {
        *place = (Source){(int)i, offset + (uint64_t)operand->offset, false};
        if (operand->kind == PTX_VARIABLE && operand->variable == function->parameters[i])
            return place->at < operand->variable->bytes;
    }
    return false;
}

static bool fits(const Pointers *pointers, Source place, size_t bytes) {
    return place.at + bytes <= pointers->function->parameters[place.parameter]->bytes;
}

int pointers_map_of(Pointers *pointers, const PtxOperand *operand) {
    enum { MAP_BYTES = 128 };
    Source place;
    if (!pointers_find_parameter(pointers, operand, &place) || !fits(pointers, place, MAP_BYTES))
        return -1;
    place.is_map = true;
    return source_set_only(set_of(pointers, place));
}

static SourceSet sources_in(Pointers *pointers, const PtxOperand *operand, bool may_be_literal) {
    if (operand->kind == PTX_REGISTER)
        return pointers->registers[operand->index].sources;
    if (operand->kind == PTX_VARIABLE || operand->kind == PTX_LIST)
        return SOURCE_UNKNOWN;
    bool is_address = may_be_literal && operand->kind == PTX_INTEGER &&
                      operand->bits >= LOWEST_ADDRESS && operand->bits < HIGHEST_ADDRESS;
    return is_address ? set_of(pointers, (Source){-1, operand->bits, false}) : 0;
}

SourceSet pointers_sources_of(Pointers *pointers, const PtxOperand *operand) {
    SourceSet sources = sources_in(pointers, operand, true);
    return sources ? sources : SOURCE_UNKNOWN;
}

// A bit for each operand through which a pointer can pass. What scales a number ends one.
static unsigned carriers_of(const PtxInstruction *instruction) {
    static const char *const plain[] = {"mov", "cvta", "cvt", "add",  "sub",  "and",  "or",
                                        "xor", "min",  "max", "selp", "slct", "mapa", NULL};
    if (instruction_is(instruction, "mad"))
        return 1 << 3;
    return g_strv_contains(plain, instruction->opcode) ? 1 << 1 | 1 << 2 : 0;
}

// For the `position`th value that `instruction` sets.
static SourceSet evaluate(Pointers *pointers, const PtxInstruction *instruction, size_t position) {
    Source place;
    if (instruction_is(instruction, "ld") && instruction->operand_count > 1 &&
        pointers_find_parameter(pointers, &instruction->operands[1], &place)) {
        place.at += position * sizeof(uint64_t);
        bool is_whole = ptx_type_bytes(instruction->types[0]) == sizeof(uint64_t);
        return is_whole && fits(pointers, place, sizeof(uint64_t)) ? set_of(pointers, place) : 0;
    }
    if (instruction_has_address(instruction))
        return ptx_type_bytes(instruction->types[0]) >= sizeof(uint64_t) ? SOURCE_UNKNOWN : 0;
    SourceSet sources = 0;
    unsigned carriers = carriers_of(instruction);
    for (size_t i = 1; i < MIN(instruction->operand_count, 4); i++)
        if (carriers >> i & 1)
            sources |= sources_in(pointers, &instruction->operands[i], copies(instruction));
    return sources;
}

// Whether anything changed.
static bool assign(Pointers *pointers, const PtxInstruction *instruction, const PtxOperand *target,
                   size_t position) {
    bool changed = false;
    for (size_t i = 0; i < target->item_count; i++)
        changed |= assign(pointers, instruction, &target->items[i], i);
    PtxType type =
        target->kind == PTX_REGISTER ? pointers->function->registers[target->index].type : 0;
    if (ptx_type_bytes(type) != sizeof(uint64_t) || ptx_type_is_float(type))
        return changed;
    SourceSet *sources = &pointers->registers[target->index].sources, before = *sources;
    *sources |= evaluate(pointers, instruction, position);
    return *sources != before;
}

static void note_setter(Pointers *pointers, const PtxOperand *target, size_t index) {
    for (size_t i = 0; i < target->item_count; i++)
        note_setter(pointers, &target->items[i], index);
    if (target->kind != PTX_REGISTER)
        return;
    GArray **setters = &pointers->registers[target->index].setters;
    *setters = *setters ? *setters : g_array_new(false, false, sizeof(size_t));
    g_array_append_val(*setters, index);
}

Pointers *pointers_trace(const PtxFunction *function, GArray *sources) {
    Pointers *pointers = g_malloc0(sizeof *pointers + function->register_count * sizeof(Register));
    pointers->function = function;
    pointers->sources = sources;
    for (size_t i = 0; i < function->instruction_count; i++)
        if (instruction_target(&function->instructions[i]))
            note_setter(pointers, function->instructions[i].operands, i);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < function->instruction_count; i++) {
            const PtxInstruction *instruction = &function->instructions[i];
            if (instruction_target(instruction))
                changed |= assign(pointers, instruction, instruction->operands, 0);
        }
    }
    return pointers;
}

void pointers_free(Pointers *pointers) {
    for (size_t i = 0; i < pointers->function->register_count; i++)
        g_clear_pointer(&pointers->registers[i].setters, g_array_unref);
    g_free(pointers);
}

static const PtxOperand *pointer_among_operands(const Pointers *pointers,
                                                const PtxInstruction *instruction) {
    for (size_t i = 1; instruction && i < MIN(instruction->operand_count, 4); i++) {
        const PtxOperand *operand = &instruction->operands[i];
        if (carriers_of(instruction) >> i & 1 && operand->kind == PTX_REGISTER &&
            pointers->registers[operand->index].sources)
            return operand;
    }
    return NULL;
}

int pointers_root_of(const Pointers *pointers, const PtxOperand *operand) {
    for (int steps = 0; steps < LONGEST_CHAIN; steps++) {
        const PtxOperand *earlier =
            pointer_among_operands(pointers, first_setter(pointers, operand));
        if (!earlier)
            break;
        operand = earlier;
    }
    return operand->index;
}
