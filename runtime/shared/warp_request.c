#include "runtime/shared/warp_request.h"

#include <glib.h>

#include "runtime/shared/numbers.h"

// Of the addresses shifted right. Most warps' run upwards, and need no search.
static unsigned count_distinct(const WarpRequest *request, unsigned shift) {
    uint64_t seen[REQUEST_LANES], highest = 0;
    unsigned count = 0;
    for (uint32_t left = request->lanes; left; left &= left - 1) {
        uint64_t unit = request->addresses[__builtin_ctz(left)] >> shift;
        unsigned at = count && unit <= highest ? count : 0;
        while (at > 0 && seen[at - 1] != unit)
            at--;
        if (at == 0)
            seen[count++] = unit;
        highest = MAX(highest, unit);
    }
    return count;
}

unsigned request_sectors(const WarpRequest *request) {
    return count_distinct(request, (unsigned)__builtin_ctz(SECTOR_BYTES));
}

unsigned request_collisions(const WarpRequest *request) {
    return (unsigned)__builtin_popcount(request->lanes) - count_distinct(request, 0);
}

// The most words that `lanes` ask of one bank. A wide access's first word stands for the rest.
static unsigned deepest_bank(const WarpRequest *request, uint32_t lanes) {
    uint32_t words[BANK_COUNT][REQUEST_LANES];
    uint8_t depths[BANK_COUNT] = {0}, deepest = 0;
    for (; lanes; lanes &= lanes - 1) {
        uint32_t word = (uint32_t)(request->addresses[__builtin_ctz(lanes)] / BANK_BYTES);
        unsigned bank = word % BANK_COUNT, at = request->service == SERVED_APART ? 0 : depths[bank];
        while (at > 0 && words[bank][at - 1] != word)
            at--;
        if (at == 0)
            words[bank][depths[bank]++] = word;
        deepest = MAX(deepest, depths[bank]);
    }
    return deepest;
}

// Whether each of `lanes` has the address of the lane whose number differs in the bit `partner`.
static bool goes_in_pairs(const WarpRequest *request, uint32_t lanes, unsigned partner) {
    for (uint32_t left = lanes; left; left &= left - 1) {
        unsigned lane = (unsigned)__builtin_ctz(left);
        if (lanes >> (lane ^ partner) & 1 &&
            request->addresses[lane] != request->addresses[lane ^ partner])
            return false;
    }
    return true;
}

static uint32_t lanes_from(const WarpRequest *request, unsigned first, unsigned count) {
    return request->lanes & (uint32_t)(((UINT64_C(1) << count) - 1) << first);
}

unsigned request_wavefronts(const WarpRequest *request) {
    if (request->width <= BANK_BYTES)
        return deepest_bank(request, request->lanes);
    unsigned phase = WAVEFRONT_BYTES / request->width, count = 0;
    for (unsigned first = 0; first < REQUEST_LANES; first += 2 * phase) {
        uint32_t both = lanes_from(request, first, 2 * phase);
        bool merges = request->service == SERVED_LOAD &&
                      (goes_in_pairs(request, both, 1) || goes_in_pairs(request, both, 2)) &&
                      deepest_bank(request, both) == 1;
        count += merges ? 1
                        : deepest_bank(request, lanes_from(request, first, phase)) +
                              deepest_bank(request, lanes_from(request, first + phase, phase));
    }
    return count;
}

unsigned request_ideal(const WarpRequest *request, unsigned cost, bool is_shared) {
    uint64_t bytes = (uint64_t)__builtin_popcount(request->lanes) * request->width;
    return (unsigned)MIN(cost, divide_up(bytes, is_shared ? WAVEFRONT_BYTES : SECTOR_BYTES));
}
