// setp and set with floating-point sources, and testp.
#include <math.h>

#include "runtime/cpu/interpreter/float_form.h"

// In the order of the value of their sets of relations, from 1.
static const char *const comparisons[] = {"lt",  "eq",  "le",  "gt",  "ne",  "ge",  "num", "nan",
                                          "ltu", "equ", "leu", "gtu", "neu", "geu", NULL};

enum { AND, OR, XOR };
static const char *const combinations[] = {"and", "or", "xor", NULL};

enum { FIRST_TARGET, LEFT, RIGHT, CONDITION, SECOND_TARGET };

typedef struct {
    FloatForm form;
    int combination; // Or -1.
    bool has_second_target;
    uint32_t truth[2]; // What `set` writes for each part.
} Plan;

#define COMPARISON_LOOP(name, Type, prepare)                                                       \
    VECTORISED static void name(Warp *warp, const Op *op) {                                        \
        const Type *as = lanes(warp, op->slots[LEFT]), *bs = lanes(warp, op->slots[RIGHT]);        \
        Mask bits = 0, relations = op->mode;                                                       \
        EVERY_LANE (lane) {                                                                        \
            __typeof__(prepare(*as)) a = prepare(as[lane]), b = prepare(bs[lane]);                 \
            bits |= (Mask)IS_RELATED(a, b, relations) << lane;                                     \
        }                                                                                          \
        write_mask(warp, op->slots[FIRST_TARGET], bits);                                           \
    }                                                                                              \
    MEANING(name, bool, Type, Type, Type, "IS_RELATED(" #prepare "(a), " #prepare "(b), op->mode)")

// clang-format off
COMPARISON_LOOP(compare_f32, float, (float))
COMPARISON_LOOP(compare_f32_ftz, float, f32_flushed)
COMPARISON_LOOP(compare_f16, uint32_t, f16_to_float)
COMPARISON_LOOP(compare_f64, double, (double))
// clang-format on

static Mask compare(const Warp *warp, const Op *op, const FloatForm *form, int part) {
    Mask bits = 0;
    EACH_LANE (lane, warp->active) {
        double a = float_read(form, read_lane(warp, op->slots[LEFT], form->element, lane), part);
        double b = float_read(form, read_lane(warp, op->slots[RIGHT], form->element, lane), part);
        unsigned relation = a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED;
        bits |= (Mask)((relation & op->mode) != 0) << lane;
    }
    return bits;
}

// The second outcome is that of the upper halves, or for a scalar the opposite comparison's.
static void find_outcomes(const Warp *warp, const Op *op, Mask outcomes[2]) {
    const Plan *plan = op->data;
    outcomes[0] = compare(warp, op, &plan->form, 0);
    outcomes[1] = plan->form.parts > 1 ? compare(warp, op, &plan->form, 1) : ~outcomes[0];
    for (int i = 0; i < 2 && plan->combination >= 0; i++) {
        Mask condition = read_mask(warp, op->slots[CONDITION]);
        outcomes[i] = plan->combination == AND  ? outcomes[i] & condition
                      : plan->combination == OR ? outcomes[i] | condition
                                                : outcomes[i] ^ condition;
    }
}

static void run_setp(Warp *warp, const Op *op) {
    const Plan *plan = op->data;
    Mask outcomes[2];
    find_outcomes(warp, op, outcomes);
    write_mask(warp, op->slots[FIRST_TARGET], outcomes[0]);
    if (plan->has_second_target)
        write_mask(warp, op->slots[SECOND_TARGET], outcomes[1]);
}

static void run_set(Warp *warp, const Op *op) {
    const Plan *plan = op->data;
    Mask outcomes[2];
    find_outcomes(warp, op, outcomes);
    EACH_LANE (lane, warp->active) {
        uint32_t bits =
            (outcomes[0] >> lane & 1) * plan->truth[0] | (outcomes[1] >> lane & 1) * plan->truth[1];
        write_lane(warp, op->slots[FIRST_TARGET], PTX_B32, lane, bits);
    }
}

static bool decode_sources(Decoder *decoder, const PtxInstruction *instruction, PtxType type,
                           Op *op, Plan *plan) {
    int comparison = ptx_choice(instruction, comparisons);
    if (!ptx_type_is_float(type) || type == PTX_TF32 || comparison < 0)
        return false;
    *plan =
        (Plan){float_form(instruction, type), .combination = ptx_choice(instruction, combinations)};
    plan->form.flags &= type == PTX_F64 ? 0 : FORM_FTZ;
    op->mode = (uint32_t)comparison + 1;
    op->slots[LEFT] = decoder_source_at(decoder, 1, type);
    op->slots[RIGHT] = decoder_source_at(decoder, 2, type);
    if (plan->combination >= 0)
        op->slots[CONDITION] = decoder_source_at(decoder, 3, PTX_PRED);
    return true;
}

static bool decode_setp(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    Op op = {.run = run_setp};
    Plan plan;
    if (!decode_sources(decoder, instruction, type, &op, &plan))
        return false;
    const PtxOperand *target = decoder_operand(decoder, 0);
    plan.has_second_target = target->kind == PTX_PAIR;
    if (plan.has_second_target) {
        op.slots[SECOND_TARGET] =
            decoder_target(decoder, decoder_item(decoder, target, 1), PTX_PRED);
        target = decoder_item(decoder, target, 0);
    } else if (plan.combination < 0 && type == PTX_F32) {
        op.run = plan.form.flags ? compare_f32_ftz : compare_f32;
    } else if (plan.combination < 0 && type == PTX_F64) {
        op.run = compare_f64;
    } else if (plan.combination < 0 && type == PTX_F16 && !plan.form.flags) {
        op.run = compare_f16;
    }
    op.slots[FIRST_TARGET] = decoder_target(decoder, target, PTX_PRED);
    op.data = decoder_keep(decoder, &plan, sizeof plan);
    return decoder_emit(decoder, op);
}

static bool decode_set(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    size_t bytes = ptx_type_bytes(type);
    Op op = {.run = run_set};
    Plan plan;
    if ((bytes != 2 && bytes != 4) ||
        !decode_sources(decoder, instruction, instruction->types[1], &op, &plan))
        return false;
    if (ptx_type_is_float(type))
        plan.truth[0] = (uint32_t)float_round(float_form(instruction, type).element, 1, ROUND_ZERO);
    else
        plan.truth[0] = bytes == 2 || plan.form.parts > 1 ? UINT16_MAX : UINT32_MAX;
    plan.truth[1] = plan.form.parts > 1 ? plan.truth[0] << 16 : 0;
    op.slots[FIRST_TARGET] = decoder_target_at(decoder, 0, type);
    op.data = decoder_keep(decoder, &plan, sizeof plan);
    return decoder_emit(decoder, op);
}

// A test is the set of classes for which it holds. The manual counts the zeros as normal.
enum { NORMAL = 1, SUBNORMAL = 2, INFINITE = 4, NOT_A_NUMBER = 8 };
static const char *const tests[] = {"normal",     "subnormal", "finite", "infinite",
                                    "notanumber", "number",    NULL};
static const uint32_t test_classes[] = {NORMAL,   SUBNORMAL,    NORMAL | SUBNORMAL,
                                        INFINITE, NOT_A_NUMBER, NORMAL | SUBNORMAL | INFINITE};

static void run_testp(Warp *warp, const Op *op) {
    PtxType type = op->source->types[0];
    Mask outcome = 0;
    EACH_LANE (lane, warp->active) {
        uint64_t bits = read_lane(warp, op->slots[1], type, lane);
        double value = float_value(type, bits);
        unsigned class = isnan(value)                      ? NOT_A_NUMBER
                         : isinf(value)                    ? INFINITE
                         : float_flush(type, bits) != bits ? SUBNORMAL
                                                           : NORMAL;
        outcome |= (Mask)((class & op->mode) != 0) << lane;
    }
    write_mask(warp, op->slots[0], outcome);
}

static bool decode_testp(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    int test = ptx_choice(instruction, tests);
    if (test < 0 || (type != PTX_F32 && type != PTX_F64))
        return false;
    Slot source = decoder_source_at(decoder, 1, type);
    Slot target = decoder_target_at(decoder, 0, PTX_PRED);
    return decoder_emit(decoder, (Op){run_testp, {target, source}, .mode = test_classes[test]});
}

const InstructionRow float_comparison_instructions[] = {
    {"setp", decode_setp}, {"set", decode_set}, {"testp", decode_testp}, {0}};
