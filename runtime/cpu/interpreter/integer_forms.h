// integer_forms.h: integer instructions as data. A form is a spelling with a handler for each type,
// and a handler is one expression, stamped into a loop over the lanes.
#pragma once
#include "runtime/cpu/interpreter/decoder.h"
#include "runtime/cpu/interpreter/meaning.h"

#define BITS(type) (8 * (u32)sizeof(type))
// The lanes of a register that holds a `type`.
#define LANE_TYPE(type) __typeof__(_Generic((type)0, u64 : (u64)0, s64 : (u64)0, default : (u32)0))
#define SOURCE(name, type, index, lane)                                                            \
    G_GNUC_UNUSED type name = (type)((const LANE_TYPE(type) *)lanes(warp, op->slots[index]))[lane]

// A handler that writes `expression` as a `D`, which is unsigned. The expression sees its sources
// as `a`, `b` and `c`. It runs in idle lanes too, so no values may make it trap.
#define VECTOR_HANDLER(name, D, A, B, C, expression)                                               \
    VECTORISED static void name(Warp *warp, const Op *op) {                                        \
        LANE_TYPE(D) results[LANES];                                                               \
        EVERY_LANE (lane) {                                                                        \
            SOURCE(a, A, 1, lane);                                                                 \
            SOURCE(b, B, 2, lane);                                                                 \
            SOURCE(c, C, 3, lane);                                                                 \
            results[lane] = (D)(expression);                                                       \
        }                                                                                          \
        if (sizeof(D) == sizeof(u64))                                                              \
            write64(warp, op->slots[0], results);                                                  \
        else                                                                                       \
            write32(warp, op->slots[0], results);                                                  \
    }                                                                                              \
    MEANING(name, D, A, B, C, EXPANDED_TEXT(expression))

// The same in far less code, for what is rare or cannot be vectorised.
#define SCALAR_HANDLER(name, D, A, B, C, expression)                                               \
    static void name(Warp *warp, const Op *op) {                                                   \
        EACH_LANE (lane, warp->active) {                                                           \
            SOURCE(a, A, 1, lane);                                                                 \
            SOURCE(b, B, 2, lane);                                                                 \
            SOURCE(c, C, 3, lane);                                                                 \
            ((LANE_TYPE(D) *)lanes(warp, op->slots[0]))[lane] = (D)(expression);                   \
        }                                                                                          \
    }

// NAME_u16, NAME_u32 and NAME_u64, or their signed kin, with all operands of that type.
#define UNSIGNED_HANDLERS(name, expression)                                                        \
    VECTOR_HANDLER(name##_u16, u16, u16, u16, u16, expression)                                     \
    VECTOR_HANDLER(name##_u32, u32, u32, u32, u32, expression)                                     \
    VECTOR_HANDLER(name##_u64, u64, u64, u64, u64, expression)
#define SIGNED_HANDLERS(name, expression)                                                          \
    VECTOR_HANDLER(name##_s16, u16, s16, s16, s16, expression)                                     \
    VECTOR_HANDLER(name##_s32, u32, s32, s32, s32, expression)                                     \
    VECTOR_HANDLER(name##_s64, u64, s64, s64, s64, expression)

#define INTEGER_TYPE_COUNT (PTX_S16X2 + 1) // The floating-point types come after them.

typedef struct {
    const char *spelling; // Without the type: "mul.lo". Modifiers match in any order.
    // A letter for each operand, the target first: T for the instruction's type, W for twice its
    // width, U for u32.
    const char *operands;
    Handler *run[INTEGER_TYPE_COUNT]; // By type; NULL for one that it does not have.
    uint32_t mode;
} IntegerForm;

// For `run`.
#define FOR_BITS(name) [PTX_B16] = name##_u16, [PTX_B32] = name##_u32, [PTX_B64] = name##_u64
#define FOR_UNSIGNED(name) [PTX_U16] = name##_u16, [PTX_U32] = name##_u32, [PTX_U64] = name##_u64
#define FOR_SIGNED(name) [PTX_S16] = name##_s16, [PTX_S32] = name##_s32, [PTX_S64] = name##_s64
#define FOR_EACH_SIGN(name) FOR_UNSIGNED(name), FOR_SIGNED(name)
#define FOR_ANY_SIGN(name)                                                                         \
    FOR_UNSIGNED(name), [PTX_S16] = name##_u16, [PTX_S32] = name##_u32, [PTX_S64] = name##_u64

// A new instruction is a row in one of these, each of which ends with a row of zeros.
extern const IntegerForm arithmetic_forms[], bit_forms[], predicate_forms[];

// The low `count` bits of `value`, 1 to 64 of them, as a number.
LANE_HELPER s64 extend_bits(u64 value, u32 count, bool is_signed) {
    return is_signed ? (s64)(value << (64 - count)) >> (64 - count)
                     : (s64)(value & low_bits(count));
}
