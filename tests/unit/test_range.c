// A proof is only as sound as this arithmetic, so it is held to the machine's on random values.
#include <criterion/criterion.h>
#include <glib.h>
#include <inttypes.h>

#include "runtime/shared/twin/range.h"

enum { SEED = 14, TRIALS = 400000 };

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 WideBits;

typedef struct {
    int64_t value;
    Range range;
} Sample;

static int64_t cut(uint64_t bits, unsigned width) {
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

static Wide number(int64_t value, RangeType type) {
    return type.is_signed ? (Wide)value : (Wide)((uint64_t)value & UINT64_MAX >> (64 - type.bits));
}

// Most are near to zero or to a power of two, where arithmetic turns.
static int64_t draw_value(GRand *random, unsigned width) {
    uint64_t near = g_rand_boolean(random) ? 0 : UINT64_C(1) << g_rand_int_range(random, 0, 64);
    uint64_t any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    uint64_t step = (uint64_t)g_rand_int_range(random, -40, 40);
    return cut(g_rand_int_range(random, 0, 8) ? near + step : any, width);
}

static Sample draw(GRand *random, RangeType type) {
    int64_t value = draw_value(random, type.bits);
    Range range = range_exactly((uint64_t)value, type);
    for (int more = g_rand_int_range(random, 0, 3); more > 0; more--)
        range = range_hull(range, range_exactly((uint64_t)draw_value(random, type.bits), type));
    return (Sample){value, range};
}

static uint64_t compute(RangeOperation operation, RangeType type, Wide a, Wide b) {
    unsigned shift = (unsigned)MIN((uint32_t)b, type.bits);
    const uint64_t results[] = {[RANGE_ADD] = (uint64_t)(a + b),
                                [RANGE_SUBTRACT] = (uint64_t)(a - b),
                                [RANGE_MULTIPLY] = (uint64_t)a * (uint64_t)b,
                                [RANGE_MULTIPLY_HIGH] =
                                    (uint64_t)((WideBits)a * (WideBits)b >> type.bits),
                                [RANGE_DIVIDE] = (uint64_t)(b ? a / b : -1),
                                [RANGE_REMAINDER] = (uint64_t)(b ? a % b : -1),
                                [RANGE_SHIFT_LEFT] = (uint64_t)((WideBits)a << shift),
                                [RANGE_SHIFT_RIGHT] = (uint64_t)(a >> shift),
                                [RANGE_AND] = (uint64_t)(a & b),
                                [RANGE_OR] = (uint64_t)(a | b),
                                [RANGE_XOR] = (uint64_t)(a ^ b),
                                [RANGE_MIN] = (uint64_t)MIN(a, b),
                                [RANGE_MAX] = (uint64_t)MAX(a, b),
                                [RANGE_EQUAL] = a == b,
                                [RANGE_LESS] = a < b};
    return results[operation];
}

static bool has(Range range, int64_t value) {
    return range.low <= value && value <= range.high &&
           (!value || __builtin_ctzll((uint64_t)value) >= range.zeros);
}

Test(range, a_result_holds_the_machines_and_narrowing_loses_no_operand) {
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int trial = 0; trial < TRIALS; trial++) {
        RangeType type = {(uint8_t)(16 << g_rand_int_range(random, 0, 3)), g_rand_boolean(random)};
        RangeOperation operation = g_rand_int_range(random, 0, RANGE_LESS + 1);
        bool shifts = operation == RANGE_SHIFT_LEFT || operation == RANGE_SHIFT_RIGHT;
        RangeType right = shifts ? (RangeType){32, false} : type;
        Sample a = draw(random, type), b = draw(random, right);
        int64_t result =
            cut(compute(operation, type, number(a.value, type), number(b.value, right)), type.bits);
        bool holds = has(range_apply(operation, type, a.range, b.range), result);
        Range known = range_exactly((uint64_t)result, type);
        if (operation < RANGE_EQUAL && g_rand_boolean(random))
            known = range_hull(known, draw(random, type).range);
        range_narrow(operation, type, known, &a.range, &b.range);
        if (!holds || !has(a.range, a.value) || !has(b.range, b.value))
            cr_assert_fail("%s %d, %d bits, signed %d: %" PRId64 ", %" PRId64,
                           holds ? "narrowing" : "operation", operation, type.bits, type.is_signed,
                           a.value, b.value);
    }
}

Test(range, a_conversion_holds_the_machines) {
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int trial = 0; trial < TRIALS / 4; trial++) {
        RangeType from = {(uint8_t)(8 << g_rand_int_range(random, 0, 4)), g_rand_boolean(random)};
        unsigned bits = 8U << g_rand_int_range(random, 0, 4);
        Sample a = draw(random, (RangeType){MAX(from.bits, 32), true});
        int64_t result = cut((uint64_t)number(cut((uint64_t)a.value, from.bits), from), bits);
        if (!has(range_convert(a.range, from, bits), result))
            cr_assert_fail("%" PRId64 " from %d bits to %u", a.value, from.bits, bits);
    }
}
