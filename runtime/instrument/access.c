#include "runtime/instrument/access.h"

#include <stdio.h>

#include "runtime/instrument/instructions.h"

enum { NOT_UNDERSTOOD = -1 };

typedef int Describer(const PtxInstruction *instruction, CheckedAccess *accesses);

static bool is_plain_address(const PtxOperand *operand) {
    if (operand->kind != PTX_ADDRESS || operand->item_count != 1)
        return false;
    PtxOperandKind base = operand->items[0].kind;
    return base == PTX_REGISTER || base == PTX_VARIABLE || base == PTX_INTEGER;
}

// One value or vector, at the address in operand `position`; any operand before that is loaded.
static int describe_value(const PtxInstruction *instruction, size_t position, CheckedKind kind,
                          CheckedAccess *access) {
    if (instruction->space == PTX_PARAM)
        return 0;
    size_t bytes = ptx_type_bytes(instruction->types[0]) * ptx_vector_length(instruction);
    if (!bytes || position >= instruction->operand_count || ptx_has(instruction, "async") ||
        !is_plain_address(&instruction->operands[position]))
        return NOT_UNDERSTOOD;
    *access = (CheckedAccess){.instruction = instruction,
                              .address = &instruction->operands[position],
                              .kind = kind,
                              .space = instruction->space,
                              .type = instruction->types[0],
                              .bytes = bytes,
                              .alignment = bytes,
                              .loaded = position ? instruction->operands : NULL};
    return 1;
}

static int describe_load(const PtxInstruction *instruction, CheckedAccess *accesses) {
    return describe_value(instruction, 1, CHECK_READ, accesses);
}

static int describe_store(const PtxInstruction *instruction, CheckedAccess *accesses) {
    const PtxOperand *values = instruction->operand_count > 1 ? &instruction->operands[1] : NULL;
    if (!values || (values->kind == PTX_LIST && !values->item_count))
        return NOT_UNDERSTOOD;
    return describe_value(instruction, 0, CHECK_WRITE, accesses);
}

static int describe_atomic(const PtxInstruction *instruction, CheckedAccess *accesses) {
    return describe_value(instruction, 1, CHECK_ATOMIC, accesses);
}

static int describe_reduction(const PtxInstruction *instruction, CheckedAccess *accesses) {
    return describe_value(instruction, 0, CHECK_ATOMIC, accesses);
}

static int describe_hint(const PtxInstruction *instruction, CheckedAccess *accesses) {
    (void)instruction, (void)accesses;
    return 0;
}

// cp.async [to], [from], size (, source-size | ignore-source)? (, cache-policy)?
static int describe_copy(const PtxInstruction *instruction, CheckedAccess *accesses) {
    const PtxOperand *operands = instruction->operands;
    size_t count = instruction->operand_count - ptx_has(instruction, "L2::cache_hint");
    if (!(ptx_has(instruction, "ca") || ptx_has(instruction, "cg")) || count < 3 ||
        !is_plain_address(&operands[0]) || !is_plain_address(&operands[1]) || !operands[2].bits ||
        (count > 3 && operands[3].kind != PTX_INTEGER && operands[3].kind != PTX_REGISTER))
        return NOT_UNDERSTOOD;
    accesses[0] = accesses[1] = (CheckedAccess){.instruction = instruction,
                                                .address = &operands[0],
                                                .kind = CHECK_WRITE,
                                                .space = PTX_SHARED,
                                                .bytes = operands[2].bits,
                                                .alignment = operands[2].bits};
    accesses[1].address = &operands[1];
    accesses[1].kind = CHECK_READ;
    accesses[1].space = PTX_GLOBAL;
    if (count > 3 && operands[3].kind == PTX_INTEGER)
        accesses[1].bytes = operands[3].bits;
    else if (count > 3)
        accesses[1].byte_count = &operands[3];
    return accesses[1].bytes ? 2 : 1;
}

static bool find_matrix_shape(const PtxInstruction *instruction, unsigned *rows,
                              unsigned *columns) {
    for (const char *const *modifier = instruction->modifiers; *modifier; modifier++) {
        unsigned m, n, k;
        if (sscanf(*modifier, "m%4un%4uk%4u", &m, &n, &k) != 3)
            continue;
        *rows = ptx_has(instruction, "b") ? k : m;
        *columns = ptx_has(instruction, "a") ? k : n;
        return true;
    }
    return false;
}

// wmma.load fragment, [from] (, stride)?   wmma.store [to], fragment (, stride)?
static int describe_matrix(const PtxInstruction *instruction, CheckedAccess *access) {
    bool loads = ptx_has(instruction, "load"), by_column = ptx_has(instruction, "col");
    unsigned rows, columns;
    if (!find_matrix_shape(instruction, &rows, &columns) ||
        describe_value(instruction, loads, loads ? CHECK_READ : CHECK_WRITE, access) != 1)
        return NOT_UNDERSTOOD;
    access->rows = by_column ? columns : rows;
    access->bytes *= by_column ? rows : columns;
    access->stride = instruction->operand_count > 2 ? &instruction->operands[2] : NULL;
    access->is_collective = true;
    return 1;
}

static const struct {
    const char *opcode;
    Describer *describe;
} describers[] = {
    {"ld", describe_load},           {"ldu", describe_load},
    {"st", describe_store},          {"atom", describe_atomic},
    {"red", describe_reduction},     {"cp", describe_copy},
    {"wmma", describe_matrix},       {"prefetch", describe_hint},
    {"prefetchu", describe_hint},    {"applypriority", describe_hint},
    {"createpolicy", describe_hint},
};

int checked_accesses_of(const PtxInstruction *instruction,
                        CheckedAccess accesses[CHECKED_ACCESSES_MAX]) {
    if (!instruction_has_address(instruction))
        return 0;
    if (ptx_has(instruction, "shared::cluster"))
        return NOT_UNDERSTOOD;
    for (size_t i = 0; i < G_N_ELEMENTS(describers); i++)
        if (g_str_equal(instruction->opcode, describers[i].opcode))
            return describers[i].describe(instruction, accesses);
    return NOT_UNDERSTOOD;
}
