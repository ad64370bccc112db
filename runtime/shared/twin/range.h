// range.h: integer arithmetic on all the values that a register may hold. A result always holds
// every value that the machine could give, and may hold more.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// The bits are read as a signed number, whatever the instruction takes them for.
typedef struct {
    int64_t low, high; // It is empty if `low` is the greater.
    uint8_t zeros;     // Every value has at least this many trailing zero bits.
} Range;

typedef struct {
    uint8_t bits; // A predicate is 0 or 1 in 8 bits.
    bool is_signed;
} RangeType;

typedef enum {
    RANGE_ADD,
    RANGE_SUBTRACT,
    RANGE_MULTIPLY,
    RANGE_MULTIPLY_HIGH,
    RANGE_DIVIDE,
    RANGE_REMAINDER,
    RANGE_SHIFT_LEFT,
    RANGE_SHIFT_RIGHT,
    RANGE_AND,
    RANGE_OR,
    RANGE_XOR,
    RANGE_MIN,
    RANGE_MAX,
    // These give 0 or 1.
    RANGE_EQUAL,
    RANGE_LESS,
} RangeOperation;

Range range_between(int64_t low, int64_t high);
Range range_exactly(uint64_t bits, RangeType type); // Of the low bits.
Range range_any(RangeType type);

static inline bool range_is_single(Range range) {
    return range.low == range.high;
}

static inline bool range_is_empty(Range range) {
    return range.low > range.high;
}

Range range_hull(Range a, Range b);
Range range_meet(Range a, Range b);
bool range_holds(Range outer, Range inner);

Range range_apply(RangeOperation operation, RangeType type, Range a, Range b);
// Takes the low `from` bits, and extends or cuts them to `bits`.
Range range_convert(Range a, RangeType from, unsigned bits);
// Narrows the operands of an operation, given that its result lies in `result`.
void range_narrow(RangeOperation operation, RangeType type, Range result, Range *a, Range *b);
