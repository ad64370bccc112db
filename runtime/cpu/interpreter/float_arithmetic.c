// Floating-point arithmetic. An operation is written once, as an expression, and becomes lane loops
// for f32 and f64 and a function on doubles. The function serves the halves and the rare modifiers:
// a double has so many more bits that rounding its result again is the same as rounding once.
#include <fenv.h>
#include <tgmath.h>

#include "runtime/cpu/interpreter/float_form.h"

typedef double Function(double a, double b, double c);

typedef struct {
    const char *opcode;
    unsigned required, allowed; // Flags.
    size_t sources;
    Function *function;
    Handler *f32, *f32_ftz, *f64; // Without a loop, an f32 is left to `function`.
    Handler *f16, *bf16;
} Operation;

typedef struct {
    FloatForm form;
    Function *function;
    Handler *handler;
} Plan;

#define FUNCTION(name, expression)                                                                 \
    LANE_HELPER double name(double a, G_GNUC_UNUSED double b, G_GNUC_UNUSED double c) {            \
        return expression;                                                                         \
    }

// Each macro quotes the expressions that it is given; see LANE_LOOP_MEANING.
#define QUOTED_F32_LOOPS(name, expression, text, twice, twice_text)                                \
    FUNCTION(name, expression)                                                                     \
    LANE_LOOP_MEANING(name##_f32, float, uint32_t, f32_canonical(expression),                      \
                      "f32_canonical(" text ")")                                                   \
    LANE_LOOP_MEANING(name##_ftz, float, uint32_t, FLUSHING(a, b, c, expression, twice),           \
                      "FLUSHING(a, b, c, " text ", " twice_text ")")

#define WITH_F32_LOOPS(name, expression)                                                           \
    QUOTED_F32_LOOPS(name, expression, #expression, 2 * value, "2 * value")
// `twice` is twice the result, which is `value`. If that can be rounded up to the least normal
// number, `twice` is worked out anew.
#define WITH_LOOPS(name, expression, twice)                                                        \
    QUOTED_F32_LOOPS(name, expression, #expression, twice, #twice)                                 \
    LANE_LOOP_MEANING(name##_f64, double, uint64_t, f64_result(name(a, b, c), a, b, c),            \
                      "f64_result(" #expression ", a, b, c)")

// They serve single halves too, as the upper ones are then all zero.
#define HALF_LOOPS(name, expression)                                                               \
    LANE_LOOP_MEANING(name##_f16, uint32_t, uint32_t, PAIRWISE(f16, a, b, c, expression),          \
                      "PAIRWISE(f16, a, b, c, " #expression ")")                                   \
    LANE_LOOP_MEANING(name##_bf16, uint32_t, uint32_t, PAIRWISE(bf16, a, b, c, expression),        \
                      "PAIRWISE(bf16, a, b, c, " #expression ")")

// clang-format off
WITH_LOOPS(sum, a + b, 2 * value)
WITH_LOOPS(difference, a - b, 2 * value)
WITH_LOOPS(product, a * b, 2 * a * b)
WITH_LOOPS(fused, fma(a, b, c), fma(2 * a, b, 2 * c))
WITH_LOOPS(quotient, a / b, 2 * a / b)
WITH_LOOPS(reciprocal, 1 / a, 2 * value)
WITH_LOOPS(root, sqrt(a), 2 * value)
WITH_LOOPS(magnitude, fabs(a), 2 * value)
WITH_LOOPS(negation, -a, 2 * value)
WITH_LOOPS(least, CHOOSE(PRECEDES(a, b) | (b != b), a, b), 2 * value)
WITH_LOOPS(greatest, CHOOSE(PRECEDES(b, a) | (b != b), a, b), 2 * value)
WITH_LOOPS(inverse_root, 1 / sqrt(a), 2 * value)
WITH_F32_LOOPS(power_of_two, series_exp2(a))
// The hardware multiplies by a reciprocal, which for so large a divisor is flushed to zero.
WITH_F32_LOOPS(quick_quotient, a / CHOOSE(fabs(b) > 0x1p126F, b * INFINITY, b))
WITH_F32_LOOPS(logarithm, series_log2(a))
WITH_F32_LOOPS(sine, series_sin(a, 0))
WITH_F32_LOOPS(cosine, series_sin(a, 1))
WITH_F32_LOOPS(hyperbolic_tangent, tanh((double)a))
HALF_LOOPS(sum, a + b)
HALF_LOOPS(difference, a - b)
HALF_LOOPS(product, a * b)
HALF_LOOPS(fused, f32_odd(f64_odd_sum((double)a * b, c)))
HALF_LOOPS(magnitude, fabs(a))
HALF_LOOPS(least, CHOOSE(PRECEDES(a, b) | (b != b), a, b))
HALF_LOOPS(greatest, CHOOSE(PRECEDES(b, a) | (b != b), a, b))
// expf and roundf have these, and would spend most of their time in setting the rounding.
LANE_LOOP(fused_down, float, uint32_t, f32_canonical(f32_fused_down(a, b, c)))
LANE_LOOP(sum_towards_zero, float, uint32_t, f32_canonical(f32_towards_zero(f64_odd_sum(a, b))))
LANE_LOOP(copy_sign_f32, float, float, copysign(b, a))
LANE_LOOP(copy_sign_f64, double, double, copysign(b, a))
// clang-format on

// The .approx.ftz.f64 forms, which seed Newton's method, see and set only a double's upper word.
static double upper_word(double value) {
    return f64_value(float_flush(PTX_F64, f64_bits(value) & ~(uint64_t)UINT32_MAX));
}

static double seed(double value) {
    return upper_word(isnan(value) ? f64_value(INT64_MAX) : value);
}

// clang-format off
LANE_LOOP(reciprocal_seed, double, double, seed(1 / upper_word(a)))
LANE_LOOP(inverse_root_seed, double, double, seed(1 / sqrt(upper_word(a))))
// clang-format on

// The exception to rounding twice: a tiny addend can decide a tie, yet vanish from a double.
FUNCTION(fused_to_odd, f64_odd_sum(a *b, c))

static double evaluate(const Plan *plan, double a, double b, double c) {
    if (plan->form.flags & FORM_NAN && isunordered(a, b))
        return NAN;
    if (plan->form.flags & FORM_XORSIGN)
        return copysign(plan->function(fabs(a), fabs(b), c), copysign(1.0, a) * copysign(1.0, b));
    return plan->function(a, b, c);
}

static void run_general(Warp *warp, const Op *op) {
    const Plan *plan = op->data;
    const FloatForm *form = &plan->form;
    EACH_LANE (lane, warp->active) {
        uint64_t bits = 0;
        for (int part = 0; part < form->parts; part++) {
            double in[3];
            for (int i = 0; i < 3; i++)
                in[i] = float_read(form, read_lane(warp, op->slots[1 + i], PTX_B32, lane), part);
            bits |= float_finish(form, evaluate(plan, in[0], in[1], in[2]), part);
        }
        write_lane(warp, op->slots[0], PTX_B32, lane, bits);
    }
}

// The compiler cannot move arithmetic out of an indirect call, to before or after the mode is set.
static void run_directed(Warp *warp, const Op *op) {
    const Plan *plan = op->data;
    fesetround(rounding_mode(plan->form.rounding));
    plan->handler(warp, op);
    fesetround(FE_TONEAREST);
}

enum {
    IEEE = FORM_ROUNDED | FORM_FTZ,
    ESTIMATE = FORM_APPROX | FORM_FTZ,
    EXTREME = FORM_FTZ | FORM_NAN | FORM_XORSIGN,
    BEYOND_LOOPS = FORM_SAT | FORM_RELU | FORM_NAN | FORM_XORSIGN,
};
#define F32_LOOPS(name) .function = name, .f32 = name##_f32, .f32_ftz = name##_ftz
#define LOOPS(name) F32_LOOPS(name), .f64 = name##_f64
#define ALL_LOOPS(name) LOOPS(name), .f16 = name##_f16, .bf16 = name##_bf16

// A new instruction is a row here. The first that fits is taken.
static const Operation operations[] = {
    {"add", 0, IEEE | FORM_SAT, 2, ALL_LOOPS(sum)},
    {"sub", 0, IEEE | FORM_SAT, 2, ALL_LOOPS(difference)},
    {"mul", 0, IEEE | FORM_SAT, 2, ALL_LOOPS(product)},
    {"fma", 0, IEEE | FORM_SAT | FORM_RELU, 3, ALL_LOOPS(fused)},
    {"mad", 0, IEEE | FORM_SAT, 3, ALL_LOOPS(fused)},
    {"div", FORM_APPROX, ESTIMATE, 2, F32_LOOPS(quick_quotient)},
    {"div", 0, IEEE | FORM_FULL, 2, LOOPS(quotient)},
    {"rcp", ESTIMATE, ESTIMATE, 1, F32_LOOPS(reciprocal), .f64 = reciprocal_seed},
    {"rcp", 0, IEEE | FORM_APPROX, 1, LOOPS(reciprocal)},
    {"sqrt", 0, IEEE | FORM_APPROX, 1, LOOPS(root)},
    {"rsqrt", ESTIMATE, ESTIMATE, 1, F32_LOOPS(inverse_root), .f64 = inverse_root_seed},
    {"rsqrt", 0, FORM_APPROX, 1, LOOPS(inverse_root)},
    {"abs", 0, FORM_FTZ, 1, ALL_LOOPS(magnitude)},
    {"neg", 0, FORM_FTZ, 1, LOOPS(negation)},
    {"min", 0, EXTREME, 2, ALL_LOOPS(least)},
    {"max", 0, EXTREME, 2, ALL_LOOPS(greatest)},
    {"ex2", 0, ESTIMATE, 1, F32_LOOPS(power_of_two)},
    {"lg2", 0, ESTIMATE, 1, F32_LOOPS(logarithm)},
    {"sin", 0, ESTIMATE, 1, F32_LOOPS(sine)},
    {"cos", 0, ESTIMATE, 1, F32_LOOPS(cosine)},
    {"tanh", 0, FORM_APPROX, 1, F32_LOOPS(hyperbolic_tangent)},
    {"copysign", 0, 0, 2, .f32 = copy_sign_f32, .f64 = copy_sign_f64},
};

static const Operation *find_operation(const PtxInstruction *instruction, unsigned flags) {
    for (const Operation *row = operations; row < operations + G_N_ELEMENTS(operations); row++)
        if (g_str_equal(row->opcode, instruction->opcode) && !(row->required & ~flags) &&
            !(flags & ~row->allowed) && instruction->operand_count == 1 + row->sources)
            return row;
    return NULL;
}

static Handler *choose_handler(const Operation *operation, const FloatForm *form) {
    Handler *loop = NULL;
    if (form->element == PTX_F32)
        loop = form->flags & FORM_FTZ ? operation->f32_ftz : operation->f32;
    else if (form->rounding == ROUND_NEAREST && !(form->flags & FORM_FTZ))
        loop = form->element == PTX_F16    ? operation->f16
               : form->element == PTX_BF16 ? operation->bf16
                                           : NULL;
    if (form->element == PTX_F64)
        return form->flags & BEYOND_LOOPS ? NULL : operation->f64;
    if (loop && !(form->flags & BEYOND_LOOPS))
        return loop;
    return operation->function && form->element != PTX_TF32 ? run_general : NULL;
}

static bool decode_arithmetic(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    if (!ptx_type_is_float(type) || instruction->types[1])
        return false;
    FloatForm form = float_form(instruction, type);
    const Operation *operation = find_operation(instruction, form.flags);
    if (!operation || form.rounding == ROUND_NEAREST_AWAY)
        return false;
    Plan plan = {form, operation->function, choose_handler(operation, &form)};
    if (!plan.handler)
        return false;
    if (plan.function == fused && form.rounding == ROUND_NEAREST)
        plan.function = fused_to_odd;

    Op op = {.run = form.rounding == ROUND_NEAREST ? plan.handler : run_directed,
             .data = decoder_keep(decoder, &plan, sizeof plan)};
    if (g_str_equal(instruction->spelling, "fma.rm.f32"))
        op.run = fused_down;
    if (g_str_equal(instruction->spelling, "add.rz.f32"))
        op.run = sum_towards_zero;
    // Handlers read three sources, so the last stands in for those that there are not.
    for (size_t i = 1; i <= 3; i++)
        op.slots[i] =
            i <= operation->sources ? decoder_source_at(decoder, i, type) : op.slots[i - 1];
    op.slots[0] = decoder_target_at(decoder, 0, type);
    return decoder_emit(decoder, op);
}

const InstructionRow float_instructions[] = {{ANY_OPCODE, decode_arithmetic}, {0}};
