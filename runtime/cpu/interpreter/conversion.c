// cvt, between any two of the integer and floating-point types, to and from fp8, and cvt.pack.
#include <tgmath.h>

#include "runtime/cpu/interpreter/float_form.h"
#include "runtime/cpu/interpreter/float_format.h"

typedef struct {
    int bits; // 0 for a floating-point type.
    bool is_signed;
} IntegerType;

// The result, or the source, of a conversion.
typedef struct {
    FloatForm form;
    IntegerType integer;
} Side;

typedef struct {
    Side to, from;
} Plan;

static uint64_t all_bits(IntegerType type) {
    return UINT64_MAX >> (64 - type.bits);
}

static uint64_t highest(IntegerType type) {
    return all_bits(type) >> type.is_signed;
}

static uint64_t lowest_magnitude(IntegerType type) {
    return type.is_signed ? highest(type) + 1 : 0;
}

// A sign and a magnitude hold every value of both s64 and u64.
typedef struct {
    bool is_negative;
    uint64_t magnitude;
} Integer;

static Integer integer_read(IntegerType type, uint64_t bits) {
    bool is_negative = bits > highest(type);
    return (Integer){is_negative, is_negative ? -bits & all_bits(type) : bits};
}

static uint64_t integer_saturate(IntegerType type, Integer value) {
    if (value.is_negative)
        return -MIN(value.magnitude, lowest_magnitude(type)) & all_bits(type);
    return MIN(value.magnitude, highest(type));
}

static double round_to_integral(double value, Rounding rounding) {
    return rounding == ROUND_ZERO   ? trunc(value)
           : rounding == ROUND_DOWN ? floor(value)
           : rounding == ROUND_UP   ? ceil(value)
                                    : rint(value);
}

static uint64_t from_integer(const Plan *plan, uint64_t bits) {
    Integer value = integer_read(plan->from.integer, bits);
    if (plan->to.integer.bits)
        return integer_saturate(plan->to.integer, value);
    const FloatForm *form = &plan->to.form;
    bits = float_round_integer(form->element, value.is_negative, value.magnitude, form->rounding);
    return float_finish(form, float_value(form->element, bits), 0);
}

// What a GPU makes of a NaN, which for the most part the manual leaves open.
static uint64_t from_nan(const Plan *plan, uint64_t bits, int part) {
    const FloatForm *to = &plan->to.form, *from = &plan->from.form;
    const uint64_t tf32_step = 1 << 13;
    int integer_bits = plan->to.integer.bits;
    if (integer_bits)
        return (uint64_t)(from->element == PTX_F64 || integer_bits == 64) << (integer_bits - 1);
    if (to->element == PTX_TF32 && to->rounding == ROUND_NEAREST_AWAY)
        return (bits & -tf32_step) - (to->flags & FORM_SATFINITE ? tf32_step : 0);
    if (to->flags & FORM_SAT || (to->element != PTX_F64 && from->element != PTX_F64))
        return float_finish(to, NAN, part);
    if (from->flags & FORM_FTZ) // Flushing is arithmetic, which loses the payload.
        bits = f32_canonical(NAN);
    return float_keep_nan(to->element, float_value(from->element, bits));
}

static uint64_t from_float(const Plan *plan, uint64_t bits, int part) {
    IntegerType integer = plan->to.integer;
    double value = float_read(&plan->from.form, bits, 0);
    if (isnan(value))
        return from_nan(plan, bits, part);
    if (plan->to.form.flags & FORM_INTEGRAL)
        value = round_to_integral(value, plan->to.form.rounding);
    if (!integer.bits)
        return float_finish(&plan->to.form, value, part);
    uint64_t magnitude = fabs(value) < 0x1p64 ? (uint64_t)fabs(value) : UINT64_MAX;
    return integer_saturate(integer, (Integer){value < 0, magnitude});
}

static void run_general(Warp *warp, const Op *op) {
    const Plan *plan = op->data;
    int parts = plan->to.form.parts;
    EACH_LANE (lane, warp->active) {
        uint64_t result = 0;
        for (int part = 0; part < parts; part++) {
            uint64_t bits = read_lane(warp, op->slots[parts - part], plan->from.form.element, lane);
            result |=
                plan->from.integer.bits ? from_integer(plan, bits) : from_float(plan, bits, part);
        }
        write_lane(warp, op->slots[0], plan->to.form.element, lane, result);
    }
}

// clang-format off
LANE_LOOP(f32_from_s16, int32_t, float, (int16_t)a)
LANE_LOOP(f32_from_s8, int32_t, float, (int8_t)a)
LANE_LOOP(f32_from_s32, int32_t, float, a)
LANE_LOOP(f32_from_u32, uint32_t, float, a)
LANE_LOOP(f32_from_s64, int64_t, float, a)
LANE_LOOP(f32_from_u64, uint64_t, float, a)
LANE_LOOP(f32_from_f64, double, float, a)
LANE_LOOP(f32_from_f32, uint32_t, uint32_t, a)
LANE_LOOP(f64_from_f64, uint64_t, uint64_t, a)
LANE_LOOP(f32_from_bf16, uint32_t, float, bf16_to_float((uint16_t)a))
LANE_LOOP(f32_from_f16, uint32_t, uint32_t, f32_canonical(f16_to_float((uint16_t)a)))
LANE_LOOP(f16_from_f32, float, uint32_t, f16_from_float(a))
LANE_LOOP(bf16_from_f32, float, uint32_t, bf16_from_float(a))
LANE_LOOP(f16x2_from_f32, float, uint32_t, (u32)f16_from_float(a) << 16 | f16_from_float(b))
LANE_LOOP(bf16x2_from_f32, float, uint32_t, (u32)bf16_from_float(a) << 16 | bf16_from_float(b))
LANE_LOOP(f64_from_s16, int32_t, double, (int16_t)a)
LANE_LOOP(f64_from_s32, int32_t, double, a)
LANE_LOOP(f64_from_u32, uint32_t, double, a)
LANE_LOOP(f64_from_s64, int64_t, double, a)
LANE_LOOP(f64_from_u64, uint64_t, double, a)
LANE_LOOP(f64_from_f32, float, double, a)
LANE_LOOP(f32_nearest, float, uint32_t, f32_canonical(rint(a)))
LANE_LOOP(f32_truncated, float, uint32_t, f32_canonical(trunc(a)))
LANE_LOOP(f32_floor, float, uint32_t, f32_canonical(floor(a)))
LANE_LOOP(f32_ceiling, float, uint32_t, f32_canonical(ceil(a)))
LANE_LOOP(f64_nearest, double, uint64_t, f64_result(rint(a), a, a, a))
LANE_LOOP(f64_truncated, double, uint64_t, f64_result(trunc(a), a, a, a))
LANE_LOOP(f64_floor, double, uint64_t, f64_result(floor(a), a, a, a))
LANE_LOOP(f64_ceiling, double, uint64_t, f64_result(ceil(a), a, a, a))
LANE_LOOP(f32_saturated, float, uint32_t, choose32(a > 0, f32_bits(a < 1 ? a : 1), 0))
LANE_LOOP(s32_from_f32, float, u32,
          TRUNCATE(a, int32_t, 32, 0x1p31F, INT32_MIN, INT32_MAX, 0))
LANE_LOOP(s32_nearest_f32, float, u32,
          TRUNCATE(rint(a), int32_t, 32, 0x1p31F, INT32_MIN, INT32_MAX, 0))
LANE_LOOP(s32_floor_f32, float, u32,
          TRUNCATE(floor(a), int32_t, 32, 0x1p31F, INT32_MIN, INT32_MAX, 0))
LANE_LOOP(s32_nearest_f64, double, u32,
          TRUNCATE(rint(a), int32_t, 32, 0x1p31, INT32_MIN, INT32_MAX, INT32_MIN))
LANE_LOOP(u32_from_f32, float, u32,
          TRUNCATE(a, uint32_t, 32, 0x1p32F, 0, UINT32_MAX, 0))
LANE_LOOP(s64_from_f32, float, u64,
          TRUNCATE(a, int64_t, 64, 0x1p63F, INT64_MIN, INT64_MAX, INT64_MIN))
LANE_LOOP(s32_from_f64, double, u32,
          TRUNCATE(a, int32_t, 32, 0x1p31, INT32_MIN, INT32_MAX, INT32_MIN))
LANE_LOOP(u32_from_f64, double, u32,
          TRUNCATE(a, uint32_t, 32, 0x1p32, 0, UINT32_MAX, INT32_MIN))
LANE_LOOP(s64_from_f64, double, u64,
          TRUNCATE(a, int64_t, 64, 0x1p63, INT64_MIN, INT64_MAX, INT64_MIN))
// clang-format on

// A form that only moves bits must be here, since the general path would change a NaN.
static const struct {
    const char *spelling;
    Handler *handler;
} loops[] = {
    {"cvt.rn.f32.s32", f32_from_s32},      {"cvt.rn.f32.u32", f32_from_u32},
    {"cvt.rn.f32.s64", f32_from_s64},      {"cvt.rn.f32.u64", f32_from_u64},
    {"cvt.rn.f64.s32", f64_from_s32},      {"cvt.rn.f64.u32", f64_from_u32},
    {"cvt.rn.f64.s64", f64_from_s64},      {"cvt.rn.f64.u64", f64_from_u64},
    {"cvt.rn.f32.f64", f32_from_f64},      {"cvt.f64.f32", f64_from_f32},
    {"cvt.rni.f32.f32", f32_nearest},      {"cvt.rzi.f32.f32", f32_truncated},
    {"cvt.rmi.f32.f32", f32_floor},        {"cvt.sat.f32.f32", f32_saturated},
    {"cvt.f32.f32", f32_from_f32},         {"cvt.f64.f64", f64_from_f64},
    {"cvt.f32.bf16", f32_from_bf16},       {"cvt.f32.f16", f32_from_f16},
    {"cvt.rn.f16.f32", f16_from_f32},      {"cvt.rn.bf16.f32", bf16_from_f32},
    {"cvt.rzi.s32.f32", s32_from_f32},     {"cvt.rzi.s32.f64", s32_from_f64},
    {"cvt.rzi.u32.f32", u32_from_f32},     {"cvt.rzi.u32.f64", u32_from_f64},
    {"cvt.rzi.s64.f32", s64_from_f32},     {"cvt.rzi.s64.f64", s64_from_f64},
    {"cvt.rn.f32.s8", f32_from_s8},        {"cvt.rn.f32.u8", f32_from_s32},
    {"cvt.rn.f32.s16", f32_from_s16},      {"cvt.rn.f32.u16", f32_from_s32},
    {"cvt.rn.f64.s16", f64_from_s16},      {"cvt.rn.f64.u16", f64_from_s32},
    {"cvt.rn.f16x2.f32", f16x2_from_f32},  {"cvt.rn.bf16x2.f32", bf16x2_from_f32},
    {"cvt.rni.f64.f64", f64_nearest},      {"cvt.rzi.f64.f64", f64_truncated},
    {"cvt.rmi.f64.f64", f64_floor},        {"cvt.rpi.f64.f64", f64_ceiling},
    {"cvt.rpi.f32.f32", f32_ceiling},      {"cvt.rni.s32.f32", s32_nearest_f32},
    {"cvt.rmi.s32.f32", s32_floor_f32},    {"cvt.rni.s32.f64", s32_nearest_f64},
    {"cvt.rzi.ftz.s32.f32", s32_from_f32}, {"cvt.rzi.ftz.u32.f32", u32_from_f32},
};

static Op choose_op(const PtxInstruction *instruction, const Plan *plan) {
    if (plan->to.integer.bits && plan->from.integer.bits && !(plan->to.form.flags & FORM_SAT))
        return decoder_resize(0, instruction->types[0], 0, instruction->types[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        if (g_str_equal(loops[i].spelling, instruction->spelling))
            return (Op){.run = loops[i].handler};
    return (Op){.run = run_general};
}

static bool describe(const PtxInstruction *instruction, PtxType type, Side *side) {
    bool is_integer = type >= PTX_U8 && type <= PTX_S64;
    side->form = float_form(instruction, type);
    side->integer =
        (IntegerType){is_integer ? 8 * (int)ptx_type_bytes(type) : 0, ptx_type_is_signed(type)};
    // Only an f32 is flushed, and, whatever the manual says, not on its way to an f16.
    if (type != PTX_F32 || instruction->types[0] == PTX_F16)
        side->form.flags &= ~FORM_FTZ;
    return (is_integer || ptx_type_is_float(type)) && !(side->form.flags & FORM_UNKNOWN);
}

static bool decode_cvt(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType to = instruction->types[0], from = instruction->types[1];
    Plan plan;
    if (!describe(instruction, to, &plan.to) || !describe(instruction, from, &plan.from) ||
        plan.from.form.parts > 1 || (plan.to.form.parts > 1 && from != PTX_F32))
        return false;
    Op op = choose_op(instruction, &plan);
    op.data = decoder_keep(decoder, &plan, sizeof plan);
    for (int i = 1; i <= plan.to.form.parts; i++)
        op.slots[i] = decoder_source_at(decoder, i, from);
    op.slots[0] = decoder_target_at(decoder, 0, to);
    return decoder_emit(decoder, op);
}

// Two saturated numbers are shifted into the third source from below.
static void run_pack(Warp *warp, const Op *op) {
    const IntegerType *type = op->data;
    EACH_LANE (lane, warp->active) {
        uint64_t result = read_lane(warp, op->slots[3], PTX_B32, lane);
        for (int i = 1; i <= 2; i++) {
            uint64_t bits = read_lane(warp, op->slots[i], PTX_S32, lane);
            Integer value = integer_read((IntegerType){32, true}, bits);
            result = result << type->bits | integer_saturate(*type, value);
        }
        write_lane(warp, op->slots[0], PTX_B32, lane, result);
    }
}

static bool decode_pack(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const names[] = {"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16", NULL};
    int choice = ptx_choice(instruction, names);
    if (!ptx_has(instruction, "pack") || choice < 0)
        return false;
    IntegerType type = {2 << choice / 2, choice % 2};
    Op op = {run_pack, .data = decoder_keep(decoder, &type, sizeof type)};
    op.slots[1] = decoder_source_at(decoder, 1, PTX_S32);
    op.slots[2] = decoder_source_at(decoder, 2, PTX_S32);
    op.slots[3] = type.bits < 16 ? decoder_source_at(decoder, 3, PTX_B32)
                                 : decoder_constant(decoder, 0, PTX_B32);
    op.slots[0] = decoder_target_at(decoder, 0, PTX_B32);
    return decoder_emit(decoder, op);
}

// A pair of fp8, to or from a pair of wider numbers.
typedef struct {
    FloatForm wide;
    bool is_e4m3;
} Fp8Plan;

static void run_to_fp8(Warp *warp, const Op *op) {
    const Fp8Plan *plan = op->data;
    EACH_LANE (lane, warp->active) {
        unsigned result = 0;
        for (int part = 0; part < 2; part++) {
            uint64_t bits = read_lane(warp, op->slots[2 - part], PTX_B32, lane);
            double value = float_read(&plan->wide, bits, part);
            bool is_cut = plan->wide.flags & FORM_RELU && value <= 0;
            result |= (unsigned)fp8_round(plan->is_e4m3, is_cut ? 0 : value) << 8 * part;
        }
        write_lane(warp, op->slots[0], PTX_B16, lane, result);
    }
}

static void run_from_fp8(Warp *warp, const Op *op) {
    const Fp8Plan *plan = op->data;
    EACH_LANE (lane, warp->active) {
        uint64_t result = 0;
        for (int part = 0; part < 2; part++) {
            uint8_t bits = (uint8_t)(read_lane(warp, op->slots[1], PTX_B16, lane) >> 8 * part);
            float value = plan->is_e4m3 ? e4m3_to_float(bits) : e5m2_to_float(bits);
            result |= float_finish(&plan->wide, value, part);
        }
        write_lane(warp, op->slots[0], PTX_B32, lane, result);
    }
}

static bool decode_fp8(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const names[] = {"e5m2x2", "e4m3x2", NULL};
    int choice = ptx_choice(instruction, names);
    PtxType wide = instruction->types[0];
    if (choice < 0 || !ptx_has(instruction, "rn") || (wide != PTX_F32 && wide != PTX_F16X2))
        return false;
    bool widens = g_str_has_suffix(instruction->spelling, names[choice]);
    Fp8Plan plan = {float_form(instruction, wide), choice};
    Op op = {widens ? run_from_fp8 : run_to_fp8, .data = decoder_keep(decoder, &plan, sizeof plan)};
    op.slots[1] = decoder_source_at(decoder, 1, widens ? PTX_B16 : wide);
    op.slots[2] = wide == PTX_F32 ? decoder_source_at(decoder, 2, wide) : op.slots[1];
    op.slots[0] = decoder_target_at(decoder, 0, widens ? wide : PTX_B16);
    return decoder_emit(decoder, op);
}

const InstructionRow conversion_instructions[] = {
    {"cvt", decode_cvt},
    {"cvt", decode_pack},
    {"cvt", decode_fp8},
    {0},
};
