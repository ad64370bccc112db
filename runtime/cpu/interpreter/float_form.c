#include "runtime/cpu/interpreter/float_form.h"

#include <math.h>

static const struct {
    const char *word;
    unsigned flag;
    Rounding rounding;
} modifiers[] = {
    {"rn", FORM_ROUNDED, ROUND_NEAREST},
    {"rz", FORM_ROUNDED, ROUND_ZERO},
    {"rm", FORM_ROUNDED, ROUND_DOWN},
    {"rp", FORM_ROUNDED, ROUND_UP},
    {"rna", FORM_ROUNDED, ROUND_NEAREST_AWAY},
    {"rni", FORM_INTEGRAL, ROUND_NEAREST},
    {"rzi", FORM_INTEGRAL, ROUND_ZERO},
    {"rmi", FORM_INTEGRAL, ROUND_DOWN},
    {"rpi", FORM_INTEGRAL, ROUND_UP},
    {"ftz", .flag = FORM_FTZ},
    {"sat", .flag = FORM_SAT},
    {"relu", .flag = FORM_RELU},
    {"satfinite", .flag = FORM_SATFINITE},
    {"approx", .flag = FORM_APPROX},
    {"full", .flag = FORM_FULL},
    {"NaN", .flag = FORM_NAN},
    {"xorsign", .flag = FORM_XORSIGN},
    {"abs", .flag = FORM_XORSIGN},
};

FloatForm float_form(const PtxInstruction *instruction, PtxType type) {
    FloatForm form = {.element = type, .parts = 1};
    if (type == PTX_F16X2 || type == PTX_BF16X2)
        form = (FloatForm){.element = type == PTX_F16X2 ? PTX_F16 : PTX_BF16, .parts = 2};
    size_t known = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(instruction->types); i++)
        known += instruction->types[i] != PTX_NO_TYPE;
    for (size_t i = 0; i < G_N_ELEMENTS(modifiers); i++) {
        if (!ptx_has(instruction, modifiers[i].word))
            continue;
        known++;
        form.flags |= modifiers[i].flag;
        form.rounding = MAX(form.rounding, modifiers[i].rounding);
    }
    if (instruction->modifiers[known])
        form.flags |= FORM_UNKNOWN;
    return form;
}

double float_read(const FloatForm *form, uint64_t bits, int part) {
    if (form->parts > 1)
        bits = bits >> 16 * part & UINT16_MAX;
    if (form->flags & FORM_FTZ)
        bits = float_flush(form->element, bits);
    return float_value(form->element, bits);
}

// A GPU flushes what would be below the least normal number if exponents had no limit, even where
// rounding among the subnormals reaches that number. Twice the value rounds as with no limit.
static uint64_t flush_result(const FloatForm *form, double value, uint64_t bits) {
    PtxType type = form->element;
    double unlimited = float_value(type, float_round(type, 2 * value, form->rounding)) / 2;
    uint64_t truncated = float_round(type, unlimited, ROUND_ZERO);
    return float_flush(type, float_flush(type, truncated) == truncated ? bits : truncated);
}

uint64_t float_finish(const FloatForm *form, double value, int part) {
    if (form->flags & FORM_SAT)
        value = value > 0 ? MIN(value, 1) : 0;
    if (form->flags & FORM_RELU && value <= 0)
        value = 0;
    uint64_t bits = float_round(form->element, value, form->rounding);
    if (form->flags & FORM_SATFINITE && isinf(float_value(form->element, bits)))
        bits = float_round(form->element, copysign(DBL_MAX, value), ROUND_ZERO);
    if (form->flags & FORM_FTZ)
        bits = flush_result(form, value, bits);
    return bits << 16 * part;
}
