// What makes or combines truth values: integer comparisons, logic on predicates, `lop3` and `slct`.
#include "runtime/cpu/interpreter/integer_forms.h"

// A truth table is the value of its function for these: the last two of three arguments.
enum { SECOND = 0xcc, THIRD = 0xaa };

VECTOR_HANDLER(lop3, u32, u32, u32, u32, look_up3(op->mode, a, b, c))

// Its mode is a truth table over SECOND and THIRD.
MASK_HANDLER(combine, look_up2(op->mode, a, b))

static const char *const operators[] = {"and", "or", "xor", NULL};
static const u32 operator_tables[] = {SECOND & THIRD, SECOND | THIRD, SECOND ^ THIRD};

const IntegerForm predicate_forms[] = {
    {"and", "TTT", {[PTX_PRED] = combine}, SECOND &THIRD},
    {"or", "TTT", {[PTX_PRED] = combine}, SECOND | THIRD},
    {"xor", "TTT", {[PTX_PRED] = combine}, SECOND ^ THIRD},
    {"not", "TT", {[PTX_PRED] = combine}, ~(u32)SECOND},
    {0},
};

// Its mode is the lanes whose answer is inverted.
#define COMPARISON_HANDLER(name, T, expression)                                                    \
    VECTORISED static void name(Warp *warp, const Op *op) {                                        \
        Mask holds = 0;                                                                            \
        EVERY_LANE (lane) {                                                                        \
            SOURCE(a, T, 1, lane);                                                                 \
            SOURCE(b, T, 2, lane);                                                                 \
            holds |= -(Mask)(expression)&lane_bits[lane];                                          \
        }                                                                                          \
        write_mask(warp, op->slots[0], holds ^ op->mode);                                          \
    }                                                                                              \
    MEANING(name, bool, T, T, T, "(" #expression ") != (op->mode & 1)")

#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
static const Mask lane_bits[LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                      FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

COMPARISON_HANDLER(equal_u16, u16, a == b)
COMPARISON_HANDLER(equal_u32, u32, a == b)
COMPARISON_HANDLER(equal_u64, u64, a == b)
COMPARISON_HANDLER(less_u16, u16, a < b)
COMPARISON_HANDLER(less_u32, u32, a < b)
COMPARISON_HANDLER(less_u64, u64, a < b)
COMPARISON_HANDLER(less_s16, s16, a < b)
COMPARISON_HANDLER(less_s32, s32, a < b)
COMPARISON_HANDLER(less_s64, s64, a < b)

static Handler *const equal[PTX_TYPE_COUNT] = {FOR_BITS(equal), FOR_ANY_SIGN(equal)};
static Handler *const less[PTX_TYPE_COUNT] = {FOR_EACH_SIGN(less)};
static Handler *const lower[PTX_TYPE_COUNT] = {FOR_BITS(less), FOR_ANY_SIGN(less)};

typedef struct {
    const char *name;
    Handler *const *run; // By type.
    bool swaps, inverts;
} Comparison;

static const Comparison comparisons[] = {
    {"eq", equal, false, false}, {"ne", equal, false, true}, {"lt", less, false, false},
    {"ge", less, false, true},   {"gt", less, true, false},  {"le", less, true, true},
    {"lo", lower, false, false}, {"hs", lower, false, true}, {"hi", lower, true, false},
    {"ls", lower, true, true},
};

static const Comparison *find_comparison(const PtxInstruction *instruction, PtxType type) {
    for (size_t i = 0; i < G_N_ELEMENTS(comparisons); i++)
        if (comparisons[i].run[type] && ptx_has(instruction, comparisons[i].name))
            return &comparisons[i];
    return NULL;
}

static bool emit_comparison(Decoder *decoder, const Comparison *comparison, PtxType type,
                            Slot holds) {
    Slot a = decoder_source_at(decoder, comparison->swaps ? 2 : 1, type);
    Slot b = decoder_source_at(decoder, comparison->swaps ? 1 : 2, type);
    return decoder_emit(decoder, (Op){.run = comparison->run[type],
                                      .slots = {holds, a, b},
                                      .mode = comparison->inverts ? ALL_LANES : 0});
}

// Writes both of `p|q` at once, since either may also be the guard or the other operand.
static void combine_pair(Warp *warp, const Op *op) {
    Mask holds = read_mask(warp, op->slots[2]), other = read_mask(warp, op->slots[3]);
    write_mask(warp, op->slots[0], look_up2(op->mode, holds, other));
    write_mask(warp, op->slots[1], look_up2(op->mode, ~holds, other));
}

// Applies the instruction's boolean operator, if it has one, to `holds` and to its inverse for any
// `q`.
static bool emit_operator(Decoder *decoder, const PtxInstruction *instruction, Slot p, Slot q,
                          Slot holds) {
    int choice = ptx_choice(instruction, operators);
    Slot other = choice < 0 ? holds : decoder_source_at(decoder, 3, PTX_PRED);
    u32 table = choice < 0 ? SECOND : operator_tables[choice];
    return decoder_emit(decoder, q ? (Op){combine_pair, {p, q, holds, other}, .mode = table}
                                   : (Op){combine, {p, holds, other}, .mode = table});
}

static bool decode_setp(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    const Comparison *comparison = find_comparison(instruction, type);
    if (!comparison)
        return false;
    const PtxOperand *target = decoder_operand(decoder, 0);
    bool is_pair = target->kind == PTX_PAIR;
    Slot p = decoder_target(decoder, is_pair ? decoder_item(decoder, target, 0) : target, PTX_PRED);
    if (!is_pair && ptx_choice(instruction, operators) < 0)
        return emit_comparison(decoder, comparison, type, p);
    Slot holds = decoder_temporary(decoder);
    Slot q = is_pair ? decoder_target(decoder, decoder_item(decoder, target, 1), PTX_PRED) : 0;
    return emit_comparison(decoder, comparison, type, holds) &&
           emit_operator(decoder, instruction, p, q, holds);
}

SCALAR_HANDLER(spread, u32, u32, u32, u32, read_mask(warp, op->slots[4]) >> lane & 1 ? op->mode : 0)

static bool decode_set(Decoder *decoder, const PtxInstruction *instruction) {
    static const u32 truths[PTX_TYPE_COUNT] = {
        [PTX_U32] = UINT32_MAX, [PTX_S32] = UINT32_MAX, [PTX_F32] = 0x3f800000,
        [PTX_F16] = 0x3c00,     [PTX_BF16] = 0x3f80,
    };
    PtxType result = instruction->types[0], type = instruction->types[1];
    const Comparison *comparison = find_comparison(instruction, type);
    if (!comparison || !truths[result])
        return false;
    Slot holds = decoder_temporary(decoder);
    emit_comparison(decoder, comparison, type, holds);
    emit_operator(decoder, instruction, holds, 0, holds);
    Slot target = decoder_target_at(decoder, 0, result);
    return decoder_emit(
        decoder, (Op){.run = spread, .slots = {target, [4] = holds}, .mode = truths[result]});
}

static bool decode_lop3(Decoder *decoder, const PtxInstruction *instruction) {
    const PtxOperand *table = decoder_operand(decoder, 4), *target = decoder_operand(decoder, 0);
    if (table->kind != PTX_INTEGER)
        return false;
    Op op = {.run = lop3, .mode = (u32)table->bits};
    int choice = ptx_choice(instruction, operators);
    if (choice < 0)
        return decoder_emit_form(decoder, op, "TTTT", PTX_B32);

    for (size_t i = 1; i <= 3; i++)
        op.slots[i] = decoder_source_at(decoder, i, PTX_B32);
    op.slots[0] = decoder_target(decoder, decoder_item(decoder, target, 0), PTX_B32);
    decoder_emit(decoder, op);
    Slot zero = decoder_constant(decoder, 0, PTX_B32), any = decoder_temporary(decoder);
    decoder_emit(decoder, (Op){.run = less_u32, .slots = {any, zero, op.slots[0]}});
    Slot other = decoder_source_at(decoder, 5, PTX_PRED);
    Slot p = decoder_target(decoder, decoder_item(decoder, target, 1), PTX_PRED);
    return decoder_emit(
        decoder, (Op){.run = combine, .slots = {p, any, other}, .mode = operator_tables[choice]});
}

enum { TESTS_INTEGER, TESTS_FLOAT, TESTS_FLUSHED_FLOAT };

static bool is_at_least_zero(u32 bits, u32 mode) {
    const u32 sign = 0x80000000, exponent = 0x7f800000;
    if (mode == TESTS_INTEGER)
        return !(bits & sign);
    return bits <= exponent || bits == sign || (mode == TESTS_FLUSHED_FLOAT && !(bits & exponent));
}
SCALAR_HANDLER(slct_u32, u32, u32, u32, u32, is_at_least_zero(c, op->mode) ? a : b)
SCALAR_HANDLER(slct_u64, u64, u64, u64, u32, is_at_least_zero(c, op->mode) ? a : b)

static bool decode_slct(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0], tested = instruction->types[1];
    Op op = {
        .run = ptx_type_bytes(type) == sizeof(u64) ? slct_u64 : slct_u32,
        .slots[3] = decoder_source_at(decoder, 3, tested),
        .mode = ptx_has(instruction, "ftz") ? TESTS_FLUSHED_FLOAT
                : tested == PTX_F32         ? TESTS_FLOAT
                                            : TESTS_INTEGER,
    };
    return decoder_emit_form(decoder, op, "TTT", type);
}

const InstructionRow predicate_instructions[] = {
    {"setp", decode_setp}, {"set", decode_set}, {"lop3", decode_lop3}, {"slct", decode_slct}, {0},
};
