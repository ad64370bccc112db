// float_form.h: what the floating-point families share: their modifiers, the way of one number
// into and out of a general handler, and the lane loops of the common forms.
//
// Handlers expect the default floating-point environment, and leave it so.
#pragma once
#include "runtime/cpu/interpreter/decoder.h"
#include "runtime/cpu/interpreter/float_format.h"
#include "runtime/cpu/interpreter/meaning.h"

enum {
    FORM_ROUNDED = 1 << 0,  // .rn .rz .rm .rp .rna
    FORM_INTEGRAL = 1 << 1, // .rni .rzi .rmi .rpi
    FORM_FTZ = 1 << 2,
    FORM_SAT = 1 << 3,
    FORM_RELU = 1 << 4,
    FORM_SATFINITE = 1 << 5,
    FORM_APPROX = 1 << 6,
    FORM_FULL = 1 << 7,
    FORM_NAN = 1 << 8,
    FORM_XORSIGN = 1 << 9, // .xorsign.abs
    FORM_UNKNOWN = 1 << 10,
};

typedef struct {
    PtxType element; // f16 for f16x2.
    int parts;       // Elements in a register, the first in the lowest bits.
    unsigned flags;
    Rounding rounding;
} FloatForm;

// How `instruction` treats its operands of `type`.
FloatForm float_form(const PtxInstruction *instruction, PtxType type);
// One element of a register, after .ftz.
double float_read(const FloatForm *form, uint64_t bits, int part);
// `value` after rounding, .ftz, .sat, .relu and .satfinite, in its place in a register.
uint64_t float_finish(const FloatForm *form, double value, int part);

// Defines a handler that writes `expression`, an `Out`, to slot 0. Its `a`, `b` and `c` are the
// `In`s of slots 1 to 3.
#define LANE_LOOP(name, In, Out, expression)                                                       \
    LANE_LOOP_MEANING(name, In, Out, expression, #expression)
// The same for a macro, which must quote the expression itself: <tgmath.h> expands to what only one
// compiler can read.
#define LANE_LOOP_MEANING(name, In, Out, expression, text)                                         \
    VECTORISED static void name(Warp *warp, const Op *op) {                                        \
        const In *as = lanes(warp, op->slots[1]), *bs = lanes(warp, op->slots[2]);                 \
        const In *cs = lanes(warp, op->slots[3]);                                                  \
        Out results[LANES];                                                                        \
        EVERY_LANE (lane) {                                                                        \
            G_GNUC_UNUSED In a = as[lane], b = bs[lane], c = cs[lane];                             \
            results[lane] = (Out)(expression);                                                     \
        }                                                                                          \
        if (sizeof(Out) == sizeof(uint64_t))                                                       \
            write64(warp, op->slots[0], results);                                                  \
        else                                                                                       \
            write32(warp, op->slots[0], results);                                                  \
    }                                                                                              \
    MEANING(name, Out, In, In, In, text)
