#include "runtime/shared/twin/sites.h"

#include "runtime/shared/twin/instructions.h"

// Origins

struct Origins {
    const PtxFunction *function;
    Origin registers[];
};

static const Origin plain = {.kind = ORIGIN_PLAIN}, mixed = {.kind = ORIGIN_MIXED};

static Origin whole(const PtxVariable *variable) {
    return (Origin){ORIGIN_VARIABLE, variable, 0, variable->bytes};
}

static bool same(Origin a, Origin b) {
    return a.kind == b.kind && a.variable == b.variable && a.start == b.start && a.bytes == b.bytes;
}

// Of a value that is one or the other.
static Origin either(Origin a, Origin b) {
    if (a.kind == ORIGIN_UNSET || b.kind == ORIGIN_DRIVER || same(a, b))
        return b;
    if (b.kind == ORIGIN_UNSET || a.kind == ORIGIN_DRIVER)
        return a;
    return a.variable && a.variable == b.variable ? whole(a.variable) : mixed;
}

static Origin sum(Origin a, Origin b) {
    if (a.kind == ORIGIN_UNSET || b.kind == ORIGIN_UNSET)
        return (Origin){0};
    if (a.kind == ORIGIN_PLAIN || b.kind == ORIGIN_DRIVER)
        return b;
    return b.kind == ORIGIN_PLAIN || a.kind == ORIGIN_DRIVER ? a : mixed;
}

// Of a value that is computed from this one, and is no longer an address near it.
static Origin scrambled(Origin origin) {
    return origin.kind == ORIGIN_VARIABLE ? mixed : origin;
}

Origin origins_of(const Origins *origins, const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER)
        return origins->registers[operand->index];
    if (operand->kind == PTX_VARIABLE)
        return whole(operand->variable);
    if (operand->kind == PTX_SPECIAL && (g_str_has_prefix(operand->name, "%envreg") ||
                                         g_str_has_prefix(operand->name, "%reserved_smem")))
        return (Origin){.kind = ORIGIN_DRIVER};
    Origin origin = plain;
    for (size_t i = 0; operand->kind == PTX_LIST && i < operand->item_count; i++)
        origin = sum(origin, scrambled(origins_of(origins, &operand->items[i])));
    return origin;
}

// The compiler takes the address of each local array as "add.u64 r, %SP, start", and writes all
// other additions with a signed type.
static bool takes_local_array(const PtxInstruction *instruction) {
    const PtxOperand *operands = instruction->operands;
    return g_str_equal(instruction->spelling, "add.u64") && instruction->operand_count == 3 &&
           operands[1].kind == PTX_REGISTER && g_str_has_prefix(operands[1].name, "%SP") &&
           operands[2].kind == PTX_INTEGER;
}

static Origin local_array(const PtxFunction *function, const PtxVariable *frame, size_t start) {
    size_t end = frame->bytes;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *other = &function->instructions[i];
        if (takes_local_array(other) && other->operands[2].bits > start)
            end = MIN(end, other->operands[2].bits);
    }
    return start < end ? (Origin){ORIGIN_VARIABLE, frame, start, end - start} : whole(frame);
}

static bool is(const PtxInstruction *instruction, const char *opcode, size_t operand_count) {
    return instruction->operand_count == operand_count && g_str_equal(instruction->opcode, opcode);
}

static Origin evaluate(const Origins *origins, const PtxInstruction *instruction) {
    const PtxOperand *operands = instruction->operands;
    Origin from[4] = {0}, any = plain;
    for (size_t i = 1; i < instruction->operand_count; i++) {
        if (operands[i].kind == PTX_ADDRESS)
            return plain;
        Origin origin = origins_of(origins, &operands[i]);
        any = sum(any, scrambled(origin));
        if (i < G_N_ELEMENTS(from))
            from[i] = origin;
    }
    if (takes_local_array(instruction) && from[1].variable)
        return local_array(origins->function, from[1].variable, operands[2].bits);
    if (is(instruction, "mov", 2) || is(instruction, "cvta", 2) || is(instruction, "cvt", 2) ||
        is(instruction, "mapa", 3))
        return from[1];
    if (is(instruction, "add", 3) || (is(instruction, "or", 3) && operands[2].kind == PTX_INTEGER))
        return sum(from[1], from[2]);
    if (is(instruction, "sub", 3))
        return sum(from[1], scrambled(from[2]));
    if (is(instruction, "mad", 4))
        return sum(sum(scrambled(from[1]), scrambled(from[2])), from[3]);
    if (is(instruction, "selp", 4))
        return either(from[1], from[2]);
    return g_str_equal(instruction->opcode, "setp") ? plain : any;
}

// Whether anything changed.
static bool assign(Origins *origins, const PtxOperand *target, Origin origin) {
    bool changed = false;
    for (size_t i = 0; i < target->item_count; i++)
        changed |= assign(origins, &target->items[i], scrambled(origin));
    if (target->kind != PTX_REGISTER)
        return changed;
    Origin before = origins->registers[target->index];
    origins->registers[target->index] = either(before, origin);
    return !same(before, origins->registers[target->index]);
}

static void settle(Origins *origins) {
    const PtxFunction *function = origins->function;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < function->instruction_count; i++) {
            const PtxInstruction *instruction = &function->instructions[i];
            const PtxOperand *target = instruction_target(instruction);
            if (target)
                changed |= assign(origins, target, evaluate(origins, instruction));
        }
    }
}

Origins *origins_trace(const PtxFunction *function) {
    Origins *origins = g_malloc0(sizeof *origins + function->register_count * sizeof(Origin));
    origins->function = function;
    settle(origins);
    // What nothing sets may hold anything, and so may all that is made from it.
    for (size_t i = 0; i < function->register_count; i++)
        if (origins->registers[i].kind == ORIGIN_UNSET)
            origins->registers[i] = plain;
    settle(origins);
    return origins;
}

void origins_free(Origins *origins) {
    g_free(origins);
}

// Sites

Sites sites_new(void) {
    return (Sites){g_array_new(false, false, sizeof(CheckSite)),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void sites_clear(Sites *sites) {
    g_array_unref(sites->all);
    g_hash_table_unref(sites->lines);
}

void sites_add(Sites *sites, const json_t *places, CheckSite *site) {
    const PtxLocation *location = own_line_find(places, site->access.instruction->location);
    char *name = g_strdup_printf("%d %d %s", site->kind >= SITE_ASSERT,
                                 location ? location->line : 0, location ? location->file : "");
    void *known;
    site->line = g_hash_table_lookup_extended(sites->lines, name, NULL, &known)
                     ? GPOINTER_TO_UINT(known)
                     : g_hash_table_size(sites->lines);
    g_hash_table_insert(sites->lines, name, GUINT_TO_POINTER(site->line));
    site->number = sites->all->len;
    g_array_append_val(sites->all, *site);
}
