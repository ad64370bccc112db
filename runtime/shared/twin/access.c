#include "runtime/shared/twin/access.h"

#include <stdio.h>

#include "runtime/shared/twin/instructions.h"

enum {
    NOT_UNDERSTOOD = -1,
    MBARRIER_BYTES = 8,
    BULK_ALIGNMENT = 16,
    TENSOR_ALIGNMENT = 128,
    MATRIX_ROW_BYTES = 16,
    MATRIX_ROWS = 8,
};

typedef int Describer(const PtxInstruction *instruction, CheckedAccess *accesses);

static bool is_plain_address(const PtxOperand *operand) {
    if (operand->kind != PTX_ADDRESS || operand->item_count != 1)
        return false;
    PtxOperandKind base = operand->items[0].kind;
    return base == PTX_REGISTER || base == PTX_VARIABLE || base == PTX_INTEGER;
}

// `bytes` that are aligned to their size, at the address in operand `position`.
static bool describe_bytes(const PtxInstruction *instruction, size_t position, CheckedKind kind,
                           size_t bytes, CheckedAccess *access) {
    if (position >= instruction->operand_count ||
        !is_plain_address(&instruction->operands[position]))
        return false;
    *access = (CheckedAccess){.instruction = instruction,
                              .address = &instruction->operands[position],
                              .kind = kind,
                              .space = instruction->space,
                              .bytes = bytes,
                              .alignment = bytes,
                              .is_in_cluster = ptx_has(instruction, "shared::cluster")};
    return true;
}

static bool describe_barrier_at(const PtxInstruction *instruction, size_t position,
                                CheckedAccess *access) {
    if (!describe_bytes(instruction, position, CHECK_ATOMIC, MBARRIER_BYTES, access))
        return false;
    access->space = access->space == PTX_GENERIC ? PTX_GENERIC : PTX_SHARED;
    access->is_mbarrier = true;
    return true;
}

// One value or vector, at the address in operand `position`; any operand before that is loaded.
static int describe_value(const PtxInstruction *instruction, size_t position, CheckedKind kind,
                          CheckedAccess *access) {
    if (instruction->space == PTX_PARAM)
        return 0;
    size_t bytes = ptx_type_bytes(instruction->types[0]) * ptx_vector_length(instruction);
    if (!bytes || !describe_bytes(instruction, position, kind, bytes, access))
        return NOT_UNDERSTOOD;
    access->type = instruction->types[0];
    access->loaded = position ? instruction->operands : NULL;
    if (!ptx_has(instruction, "async"))
        return 1;
    return describe_barrier_at(instruction, 2, &access[1]) ? 2 : NOT_UNDERSTOOD;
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

static int describe_nothing(const PtxInstruction *instruction, CheckedAccess *accesses) {
    (void)instruction, (void)accesses;
    return 0;
}

// mbarrier.* (result,)? [barrier], ...
static int describe_barrier(const PtxInstruction *instruction, CheckedAccess *access) {
    size_t position = instruction->operands->kind != PTX_ADDRESS;
    if (!describe_barrier_at(instruction, position, access))
        return NOT_UNDERSTOOD;
    access->loaded = position ? instruction->operands : NULL;
    return 1;
}

// ldmatrix fragment, [row]   stmatrix [row], fragment
static int describe_rows(const PtxInstruction *instruction, CheckedAccess *access) {
    static const char *const counts[] = {"x1", "x2", "x4", NULL};
    bool loads = instruction_is(instruction, "ldmatrix");
    int count_shift = ptx_choice(instruction, counts);
    if (count_shift < 0 || !ptx_has(instruction, "m8n8") ||
        !describe_bytes(instruction, loads, loads ? CHECK_READ : CHECK_WRITE, MATRIX_ROW_BYTES,
                        access))
        return NOT_UNDERSTOOD;
    access->type = PTX_B16;
    access->lanes = MATRIX_ROWS << count_shift;
    access->loaded = loads ? instruction->operands : NULL;
    access->is_collective = true;
    return 1;
}

// cp(.reduce)?.async.bulk        [to], [from], size (, [barrier])? ...
// cp(.reduce)?.async.bulk.tensor [to], [from] (, [barrier])? ...    one is [map, coordinates]
static int describe_bulk_copy(const PtxInstruction *instruction, CheckedAccess *accesses) {
    const PtxOperand *operands = instruction->operands;
    bool is_tensor = ptx_has(instruction, "tensor"), stores = instruction->space == PTX_GLOBAL;
    size_t barrier = is_tensor ? 2 : 3;
    if (instruction->operand_count < barrier || operands[!stores].kind != PTX_ADDRESS)
        return NOT_UNDERSTOOD;
    CheckedAccess *access = accesses;
    for (size_t side = 0; side < 2; side++) {
        bool is_global = side ? !stores && ptx_has(instruction, "global") : stores;
        if (is_global && is_tensor)
            continue;
        if (!describe_bytes(instruction, side, side ? CHECK_READ : CHECK_WRITE, BULK_ALIGNMENT,
                            access))
            return NOT_UNDERSTOOD;
        access->space = is_global ? PTX_GLOBAL : PTX_SHARED;
        access->is_in_cluster &= !side;
        if (is_tensor) {
            access->map = operands[!side].items;
            access->alignment = TENSOR_ALIGNMENT;
        } else if (operands[2].kind == PTX_REGISTER) {
            access->byte_count = &operands[2];
        } else {
            access->bytes = operands[2].bits;
        }
        access++;
    }
    access += describe_barrier_at(instruction, barrier, access);
    return (int)(access - accesses);
}

// cp.async [to], [from], size (, source-size | ignore-source)? (, cache-policy)?
static int describe_copy(const PtxInstruction *instruction, CheckedAccess *accesses) {
    if (ptx_has(instruction, "prefetch"))
        return 0;
    if (ptx_has(instruction, "bulk"))
        return describe_bulk_copy(instruction, accesses);
    if (ptx_has(instruction, "mbarrier"))
        return describe_barrier(instruction, accesses);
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
    {"ld", describe_load},
    {"ldu", describe_load},
    {"st", describe_store},
    {"atom", describe_atomic},
    {"red", describe_reduction},
    {"cp", describe_copy},
    {"wmma", describe_matrix},
    {"prefetch", describe_nothing},
    {"prefetchu", describe_nothing},
    {"applypriority", describe_nothing},
    {"createpolicy", describe_nothing},
    {"mbarrier", describe_barrier},
    {"ldmatrix", describe_rows},
    {"stmatrix", describe_rows},
    {"fence", describe_nothing},
    {"tex", describe_nothing},
    {"tld4", describe_nothing},
    {"txq", describe_nothing},
    {"suld", describe_nothing},
    {"sust", describe_nothing},
    {"sured", describe_nothing},
    {"suq", describe_nothing},
};

int checked_accesses_of(const PtxInstruction *instruction,
                        CheckedAccess accesses[CHECKED_ACCESSES_MAX]) {
    if (!instruction_has_address(instruction))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(describers); i++)
        if (g_str_equal(instruction->opcode, describers[i].opcode))
            return describers[i].describe(instruction, accesses);
    return NOT_UNDERSTOOD;
}
