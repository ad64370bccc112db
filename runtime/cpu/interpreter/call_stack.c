#include "runtime/cpu/interpreter/call_stack.h"

LANE_HELPER void write_row(uint32_t *restrict row, const uint32_t *restrict words, Mask active) {
    EVERY_LANE (lane)
        row[lane] = choose32(active >> lane & 1, words[lane], row[lane]);
}

LANE_HELPER void set_heights(CallStack *stack, Mask active, size_t height) {
    EVERY_LANE (lane)
        stack->heights[lane] = choose32(active >> lane & 1, (uint32_t)height, stack->heights[lane]);
}

static guint saved_count(const Routine *callee) {
    return callee->is_reentrant ? callee->registers->len : 0;
}

// A register of 64 bits takes two rows, the low words first.
VECTORISED void call_stack_push(CallStack *stack, Warp *warp, const Routine *callee,
                                uint32_t place) {
    Mask active = warp->active;
    size_t height = stack->heights[__builtin_ctz(active)],
           most = height + 2 * (size_t)saved_count(callee) + 1;
    if (most > stack->capacity) {
        stack->capacity = 2 * most;
        stack->rows = g_realloc_n(stack->rows, stack->capacity, sizeof *stack->rows);
    }
    uint32_t words[LANES];
    for (guint i = 0; i < saved_count(callee); i++) {
        SavedRegister saved = g_array_index(callee->registers, SavedRegister, i);
        for (unsigned shift = 0; shift < MAX(8 * saved.bytes, 1); shift += 32) {
            if (saved.bytes == 0)
                EVERY_LANE (lane)
                    words[lane] = read_mask(warp, saved.slot) >> lane & 1;
            else if (saved.bytes == sizeof(uint32_t))
                memcpy(words, lanes(warp, saved.slot), sizeof words);
            else
                EVERY_LANE (lane)
                    words[lane] = (uint32_t)(read_lane(warp, saved.slot, PTX_B64, lane) >> shift);
            write_row(stack->rows[height++], words, active);
        }
    }
    EVERY_LANE (lane)
        words[lane] = place;
    write_row(stack->rows[height++], words, active);
    set_heights(stack, active, height);
}

VECTORISED const uint32_t *call_stack_pop(CallStack *stack, Warp *warp, const Routine *callee) {
    size_t height = stack->heights[__builtin_ctz(warp->active)];
    const uint32_t *places = stack->rows[--height];
    for (guint i = saved_count(callee); i-- > 0;) {
        SavedRegister saved = g_array_index(callee->registers, SavedRegister, i);
        const uint32_t *words = stack->rows[--height];
        if (saved.bytes == 0) {
            Mask bits = 0;
            EVERY_LANE (lane)
                bits |= (words[lane] & 1) << lane;
            write_mask(warp, saved.slot, bits);
        } else if (saved.bytes == sizeof(uint32_t)) {
            write32(warp, saved.slot, words);
        } else {
            const uint32_t *low_words = stack->rows[--height];
            uint64_t values[LANES];
            EVERY_LANE (lane)
                values[lane] = (uint64_t)words[lane] << 32 | low_words[lane];
            write64(warp, saved.slot, values);
        }
    }
    set_heights(stack, warp->active, height);
    return places;
}
