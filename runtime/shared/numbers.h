// numbers.h: rounding to a unit, and the orders that sorting and searching ask for.
#pragma once
#include <stdint.h>
#include <string.h>

// How many of `unit`, which is not 0, it takes to hold `amount`.
static inline uint64_t divide_up(uint64_t amount, uint64_t unit) {
    return amount / unit + (amount % unit != 0);
}

// The least multiple of `unit` that holds `amount`. It wraps past 64 bits, so bound a user's size.
static inline uint64_t round_up(uint64_t amount, uint64_t unit) {
    return divide_up(amount, unit) * unit;
}

// Negative if `a` is less, 0 if they are equal, and otherwise positive. So are the rest.
static inline int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

// For a GTree whose keys are addresses or numbers, held in the pointers themselves.
static inline int compare_keys(const void *a, const void *b) {
    return compare_numbers((uintptr_t)a, (uintptr_t)b);
}

// For sorting an array of strings, such as a GPtrArray.
static inline int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}
