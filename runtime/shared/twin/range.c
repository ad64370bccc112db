#include "runtime/shared/twin/range.h"

#include <glib.h>

__extension__ typedef __int128 Wide;

// The numbers that an instruction takes a range for.
typedef struct {
    Wide low, high;
} Numbers;

enum { ALL_ZEROS = 64 };

static uint8_t zeros_of(int64_t value) {
    return value ? (uint8_t)__builtin_ctzll((uint64_t)value) : ALL_ZEROS;
}

static Range with_zeros(int64_t low, int64_t high, unsigned zeros) {
    return (Range){low, high, low == high ? zeros_of(low) : (uint8_t)MIN(zeros, ALL_ZEROS - 1)};
}

Range range_between(int64_t low, int64_t high) {
    return with_zeros(low, high, 0);
}

static int64_t low_bits(Wide number, unsigned bits) {
    return (int64_t)((uint64_t)number << (64 - bits)) >> (64 - bits);
}

Range range_exactly(uint64_t bits, RangeType type) {
    int64_t value = low_bits(bits, type.bits);
    return with_zeros(value, value, 0);
}

Range range_any(RangeType type) {
    int64_t highest = INT64_MAX >> (64 - type.bits);
    return (Range){-highest - 1, highest, 0};
}

Range range_hull(Range a, Range b) {
    return with_zeros(MIN(a.low, b.low), MAX(a.high, b.high), MIN(a.zeros, b.zeros));
}

Range range_meet(Range a, Range b) {
    unsigned zeros = MIN(MAX(a.zeros, b.zeros), ALL_ZEROS - 1);
    Wide step = (Wide)1 << zeros;
    Wide low = (MAX(a.low, b.low) + step - 1) & -step, high = MIN(a.high, b.high) & -step;
    return low > high ? (Range){1, 0, 0} : with_zeros((int64_t)low, (int64_t)high, zeros);
}

bool range_holds(Range outer, Range inner) {
    return outer.low <= inner.low && inner.high <= outer.high && outer.zeros <= inner.zeros;
}

// What a register of `bits` holds once these numbers have been cut to fit it.
static Range wrap(Numbers numbers, unsigned zeros, unsigned bits) {
    int64_t low = low_bits(numbers.low, bits), high = low_bits(numbers.high, bits);
    if ((Wide)high - low == numbers.high - numbers.low)
        return with_zeros(low, high, zeros);
    Range any = range_any((RangeType){(uint8_t)bits, true});
    any.zeros = (uint8_t)MIN(zeros, bits - 1);
    return any;
}

static Numbers read_as(Range range, RangeType type) {
    Wide modulus = (Wide)1 << type.bits;
    if (type.is_signed || range.low >= 0)
        return (Numbers){range.low, range.high};
    return range.high < 0 ? (Numbers){range.low + modulus, range.high + modulus}
                          : (Numbers){0, modulus - 1};
}

Range range_convert(Range a, RangeType from, unsigned bits) {
    Range cut = wrap((Numbers){a.low, a.high}, a.zeros, from.bits);
    return wrap(read_as(cut, from), cut.zeros, bits);
}

// Arithmetic

static Numbers span_of(Wide a, Wide b, Wide c, Wide d) {
    return (Numbers){MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d))};
}

// Neither may be an unsigned number of 64 bits, whose square would not fit.
static Numbers product_of(Numbers a, Numbers b) {
    return span_of(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
}

static Numbers signed_numbers(Range range) {
    return (Numbers){range.low, range.high};
}

static Range multiply_high(RangeType type, Numbers a, Numbers b) {
    if (a.high > INT64_MAX && b.high > INT64_MAX)
        return range_any(type);
    Numbers product = product_of(a, b);
    return wrap((Numbers){product.low >> type.bits, product.high >> type.bits}, 0, type.bits);
}

static Range divide(RangeType type, Numbers a, Numbers b) {
    if (b.low <= 0)
        return range_any(type);
    return wrap(span_of(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high), 0,
                type.bits);
}

static Range take_remainder(RangeType type, Numbers a, Numbers b, unsigned zeros) {
    if (b.low <= 0)
        return range_any(type);
    Numbers rest = {a.low < 0 ? MAX(a.low, 1 - b.high) : 0,
                    a.high > 0 ? MIN(a.high, b.high - 1) : 0};
    if (a.low >= 0 && a.high < b.low)
        rest = a;
    else if (b.low == b.high && a.low / b.low == a.high / b.low)
        rest = (Numbers){a.low % b.low, a.high % b.low};
    return wrap(rest, zeros, type.bits);
}

// PTX takes the count as unsigned, and one past the width as the width.
static Numbers shift_counts(RangeType type, Range count) {
    if (count.low < 0)
        return (Numbers){0, type.bits};
    return (Numbers){MIN(count.low, type.bits), MIN(count.high, type.bits)};
}

static Range shift_left(RangeType type, Range a, Numbers count) {
    if (count.high >= ALL_ZEROS - 1)
        return range_any(type);
    Numbers factors = {(Wide)1 << count.low, (Wide)1 << count.high};
    return wrap(product_of(signed_numbers(a), factors), a.zeros + (unsigned)count.low, type.bits);
}

static Range shift_right(RangeType type, Numbers a, Numbers count, int zeros) {
    return wrap(
        span_of(a.low >> count.low, a.low >> count.high, a.high >> count.low, a.high >> count.high),
        (unsigned)MAX(zeros - (int)count.high, 0), type.bits);
}

// Bits

// Those that are 1 in every value, and those that are 1 in any.
typedef struct {
    uint64_t always, ever;
} Bits;

static Bits bits_of(Range range) {
    uint64_t differing = (uint64_t)(range.low ^ range.high);
    uint64_t open = differing ? UINT64_MAX >> __builtin_clzll(differing) : 0;
    open &= range.zeros < ALL_ZEROS ? UINT64_MAX << range.zeros : 0;
    uint64_t fixed = (uint64_t)range.low & ~open;
    fixed &= range.zeros < ALL_ZEROS ? UINT64_MAX << range.zeros : 0;
    return (Bits){fixed, fixed | open};
}

static Range range_of_bits(RangeType type, Bits bits) {
    Range any = range_any(type);
    bool knows_sign = (int64_t)(bits.always ^ bits.ever) >= 0;
    return with_zeros(knows_sign ? (int64_t)bits.always : any.low,
                      knows_sign ? (int64_t)bits.ever : any.high, zeros_of((int64_t)bits.ever));
}

// Ones and then zeros: it rounds down.
static bool is_high_mask(Range mask) {
    uint64_t rest = ~(uint64_t)mask.low;
    return range_is_single(mask) && mask.low < 0 && !(rest & (rest + 1));
}

static Range take_and(RangeType type, Range a, Range b) {
    Bits first = bits_of(a), second = bits_of(b);
    Range result =
        range_of_bits(type, (Bits){first.always & second.always, first.ever & second.ever});
    const Range sides[] = {a, b};
    for (int i = 0; i < 2; i++) {
        Range own = sides[i], other = sides[!i];
        bool keeps_all = !(bits_of(own).ever & ~bits_of(other).always);
        if (own.low >= 0)
            result = range_meet(result, range_between(0, own.high));
        if (keeps_all)
            result = range_meet(result, own);
        else if (is_high_mask(other))
            result = range_meet(result, range_between(own.low & other.low, own.high & other.low));
    }
    return result;
}

static Range take_or(RangeType type, Range a, Range b, bool is_exclusive) {
    Bits first = bits_of(a), second = bits_of(b);
    if (!(first.ever & second.ever))
        return range_apply(RANGE_ADD, type, a, b);
    Bits both = {first.always | second.always, first.ever | second.ever};
    if (is_exclusive)
        both = (Bits){(first.always & ~second.ever) | (second.always & ~first.ever),
                      both.ever & ~(first.always & second.always)};
    Range result = range_of_bits(type, both);
    if (a.low < 0 || b.low < 0)
        return result;
    return range_meet(result, range_between(is_exclusive ? 0 : MAX(a.low, b.low),
                                            (int64_t)MIN((Wide)a.high + b.high, INT64_MAX)));
}

Range range_apply(RangeOperation operation, RangeType type, Range a, Range b) {
    unsigned zeros = MIN(a.zeros, b.zeros);
    if (operation == RANGE_ADD)
        return wrap((Numbers){(Wide)a.low + b.low, (Wide)a.high + b.high}, zeros, type.bits);
    Numbers x = read_as(a, type), y = read_as(b, type);
    switch (operation) {
    case RANGE_SUBTRACT:
        return wrap((Numbers){(Wide)a.low - b.high, (Wide)a.high - b.low}, zeros, type.bits);
    case RANGE_MULTIPLY:
        return wrap(product_of(signed_numbers(a), signed_numbers(b)), (unsigned)a.zeros + b.zeros,
                    type.bits);
    case RANGE_MULTIPLY_HIGH:
        return multiply_high(type, x, y);
    case RANGE_DIVIDE:
        return divide(type, x, y);
    case RANGE_REMAINDER:
        return take_remainder(type, x, y, zeros);
    case RANGE_SHIFT_LEFT:
        return shift_left(type, a, shift_counts(type, b));
    case RANGE_SHIFT_RIGHT:
        return shift_right(type, x, shift_counts(type, b), a.zeros);
    case RANGE_AND:
        return take_and(type, a, b);
    case RANGE_OR:
    case RANGE_XOR:
        return take_or(type, a, b, operation == RANGE_XOR);
    case RANGE_MIN:
        return wrap((Numbers){MIN(x.low, y.low), MIN(x.high, y.high)}, zeros, type.bits);
    case RANGE_MAX:
        return wrap((Numbers){MAX(x.low, y.low), MAX(x.high, y.high)}, zeros, type.bits);
    case RANGE_EQUAL:
        return range_between(range_is_single(a) && range_is_single(b) && a.low == b.low,
                             !range_is_empty(range_meet(a, b)));
    default:
        return range_between(x.high < y.low, x.low < y.high);
    }
}

// Narrowing

static void keep_within(Range *range, Wide low, Wide high) {
    if (low > range->high || high < range->low)
        *range = (Range){1, 0, 0};
    else
        *range = range_meet(
            *range, (Range){(int64_t)MAX(low, range->low), (int64_t)MIN(high, range->high), 0});
}

// The same for bounds on the numbers that `type` takes it for.
static void keep_numbers(Range *range, RangeType type, Wide low, Wide high) {
    Wide modulus = (Wide)1 << type.bits;
    if (type.is_signed || high < modulus / 2)
        keep_within(range, type.is_signed ? low : MAX(low, 0), high);
    else if (range->low >= 0)
        keep_within(range, low, high);
}

static void narrow_less(RangeType type, bool is_less, Range *a, Range *b) {
    Range *lesser = is_less ? a : b, *greater = is_less ? b : a;
    Numbers x = read_as(*lesser, type), y = read_as(*greater, type);
    keep_numbers(lesser, type, x.low, y.high - is_less);
    keep_numbers(greater, type, x.low + is_less, y.high);
}

static void narrow_unequal(Range *range, Range other) {
    if (range_is_single(other))
        keep_within(range, (Wide)range->low + (range->low == other.low),
                    (Wide)range->high - (range->high == other.low));
}

static bool fits(Numbers numbers, RangeType type) {
    Range any = range_any(type);
    return numbers.low >= any.low && numbers.high <= any.high;
}

static void narrow_sum(RangeType type, Range result, bool subtracts, Range *a, Range *b) {
    Numbers x = signed_numbers(*a), y = signed_numbers(*b);
    if (subtracts)
        y = (Numbers){-y.high, -y.low};
    if (!fits((Numbers){x.low + y.low, x.high + y.high}, type))
        return;
    keep_within(a, result.low - y.high, result.high - y.low);
    if (subtracts)
        keep_within(b, x.low - result.high, x.high - result.low);
    else
        keep_within(b, result.low - x.high, result.high - x.low);
}

static Wide divide_down(Wide number, Wide divisor) {
    return number / divisor - (number % divisor < 0);
}

static void narrow_multiple(RangeType type, Range result, Range *range, Range factor) {
    if (range_is_single(factor) && factor.low > 0 &&
        fits(product_of(signed_numbers(*range), signed_numbers(factor)), type))
        keep_within(range, -divide_down(-(Wide)result.low, factor.low),
                    divide_down(result.high, factor.low));
}

static void narrow_comparison(RangeOperation operation, RangeType type, bool holds, Range *a,
                              Range *b) {
    Range first = *a;
    if (operation == RANGE_LESS) {
        narrow_less(type, holds, a, b);
    } else if (holds) {
        *a = *b = range_meet(*a, *b);
    } else {
        narrow_unequal(a, *b);
        narrow_unequal(b, first);
    }
}

void range_narrow(RangeOperation operation, RangeType type, Range result, Range *a, Range *b) {
    bool are_natural = a->low >= 0 && b->low >= 0;
    Range first = *a, second = *b;
    if (operation >= RANGE_EQUAL && range_is_single(result)) {
        narrow_comparison(operation, type, result.low, a, b);
    } else if (operation == RANGE_ADD || operation == RANGE_SUBTRACT) {
        narrow_sum(type, result, operation == RANGE_SUBTRACT, a, b);
    } else if (operation == RANGE_MULTIPLY) {
        narrow_multiple(type, result, a, second);
        narrow_multiple(type, result, b, first);
    } else if (operation == RANGE_SHIFT_LEFT && range_is_single(second) && second.low >= 0 &&
               second.low < type.bits - 1) {
        narrow_multiple(type, result, a, range_exactly(UINT64_C(1) << second.low, type));
    } else if (operation == RANGE_OR && result.low >= 0) {
        keep_within(a, second.high || second.low ? 0 : result.low, result.high);
        keep_within(b, first.high || first.low ? 0 : result.low, result.high);
    } else if (operation == RANGE_AND && are_natural) {
        bool are_flags = first.high <= 1 && second.high <= 1;
        keep_within(a, result.low, are_flags && second.low ? result.high : first.high);
        keep_within(b, result.low, are_flags && first.low ? result.high : second.high);
    } else if (operation == RANGE_XOR && range_is_single(result) && range_is_single(second)) {
        keep_within(a, result.low ^ second.low, result.low ^ second.low);
    } else if (operation == RANGE_MIN && (type.is_signed || are_natural)) {
        keep_within(a, result.low, first.high);
        keep_within(b, result.low, second.high);
    } else if (operation == RANGE_MAX && (type.is_signed || are_natural)) {
        keep_within(a, first.low, result.high);
        keep_within(b, second.low, result.high);
    }
}
