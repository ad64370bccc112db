// transfer.h: the Op of an ld or st, whose values are in its first slots.
#pragma once
#include "runtime/cpu/interpreter/native_call.h"

enum { BASE_SLOT = 4, LONGEST_VECTOR = 4 };

// An Op's `mode`.
typedef union {
    uint32_t bits;
    struct {
        uint8_t space, count;
        bool polls;
    };
} Transfer;
