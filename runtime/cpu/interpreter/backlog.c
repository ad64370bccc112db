#include "runtime/cpu/interpreter/backlog.h"

#include <sched.h>

#include "runtime/cpu/interpreter/window.h"

enum { MOST_HELD = 128, MOST_REGIONS = 8, TALLIES = 2048, PILES = 256 };
enum { REACH_BYTES = 256 << 10 }; // Where updates are further apart, cores seldom want one line.

struct Backlog {
    Region regions[MOST_REGIONS];
    const void *forms[MOST_REGIONS]; // A region has only one, so tallies cannot overtake the held.
    unsigned region_count, count;
    bool is_closed;
    // Sums of integers, which are the same in any order.
    uint32_t *tallied[TALLIES], tallies[TALLIES];
    // The other updates of a place are gathered in order, until they fill the lanes of its pile.
    char *piled[PILES];
    Updates held[MOST_HELD], piles[PILES];
};

bool backlog_can_go_with(const PtxInstruction *instruction) {
    static const char *const orders[] = {"volatile", "acquire", "release", "acq_rel",
                                         "cv",       "cg",      "cluster", NULL};
    const char *opcode = instruction->opcode;
    if (g_str_equal(opcode, "membar") || g_str_equal(opcode, "fence"))
        return ptx_has(instruction, "cta");
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_FUNCTION &&
            g_str_equal(instruction->operands[i].function->name, "free"))
            return false;
    bool is_atomic = g_str_equal(opcode, "atom") || g_str_equal(opcode, "red");
    return instruction->space == PTX_SHARED ||
           (ptx_choice(instruction, orders) < 0 && (is_atomic || !ptx_has(instruction, "relaxed")));
}

// The updates are atomic anyway. The lock only lets one core at a time keep the lines, and is held
// for less time than it takes to wake a thread.
static void apply_held(Backlog *backlog) {
    static GMutex lock;
    while (!g_mutex_trylock(&lock))
        sched_yield();
    for (unsigned i = 0; i < backlog->count; i++)
        backlog->held[i].apply(&backlog->held[i]);
    g_mutex_unlock(&lock);
    backlog->count = 0;
}

static void replace_tally(Backlog *backlog, size_t at, uint32_t *place) {
    if (backlog->tallied[at])
        __atomic_fetch_add(backlog->tallied[at], backlog->tallies[at], __ATOMIC_RELAXED);
    backlog->tallied[at] = place;
    backlog->tallies[at] = 0;
}

static void append_held(Backlog *backlog, const Updates *updates, Mask lanes) {
    if (!lanes)
        return;
    backlog->held[backlog->count] = *updates;
    backlog->held[backlog->count++].lanes = lanes;
    if (backlog->count == MOST_HELD)
        apply_held(backlog);
}

static void close_backlog(Backlog *backlog) {
    for (size_t at = 0; at < PILES; at++) {
        if (backlog->piled[at])
            append_held(backlog, &backlog->piles[at], backlog->piles[at].lanes);
        backlog->piled[at] = NULL;
    }
    apply_held(backlog);
    for (size_t at = 0; at < TALLIES; at++)
        replace_tally(backlog, at, NULL);
    backlog->region_count = 0;
    backlog->is_closed = true;
}

static bool overlap(const Region *one, const Region *other) {
    return one->begin < other->end && other->begin < one->end;
}

static bool add_region(Block *block, const Region *region, const void *form) {
    if (!block->backlog) {
        block->backlog = g_new(Backlog, 1);
        memset(block->backlog, 0, offsetof(Backlog, held));
    }
    Backlog *backlog = block->backlog;
    for (unsigned i = 0; i < backlog->region_count; i++)
        if (backlog->forms[i] != form && overlap(&backlog->regions[i], region))
            return false;
    backlog->forms[backlog->region_count] = form;
    backlog->regions[backlog->region_count++] = *region;
    block_forget_sites(block);
    return true;
}

bool backlog_open(Block *block, uint64_t address, const void *form, Region *region) {
    const Grid *grid = block->launch->grid;
    const Backlog *backlog = block->backlog;
    for (unsigned i = 0; backlog && i < backlog->region_count; i++) {
        *region = backlog->regions[i];
        if (address >= region->begin && address < region->end)
            return backlog->forms[i] == form;
    }
    if (grid->observer || grid->program->may_synchronise ||
        (backlog && (backlog->is_closed || backlog->region_count == MOST_REGIONS)) ||
        !regions_find(address, region) || window_is_barred(grid, address))
        return false;
    region->begin = address - MIN(address - region->begin, REACH_BYTES);
    region->end = MIN(region->end, address + REACH_BYTES);
    return add_region(block, region, form);
}

static size_t pile_for(const Updates *updates, unsigned lane) {
    return ((uintptr_t)updates->places[lane] >> __builtin_ctzll(updates->bytes)) % PILES;
}

// False if another place has the pile, which it keeps.
static bool add_to_pile(Backlog *backlog, const Updates *updates, unsigned lane) {
    size_t at = pile_for(updates, lane);
    Updates *pile = &backlog->piles[at];
    if (!backlog->piled[at]) {
        *pile = *updates;
        pile->places[0] = backlog->piled[at] = updates->places[lane];
        pile->share_place = true;
        pile->lanes = 0;
    }
    if (backlog->piled[at] != updates->places[lane])
        return false;
    pile->firsts[__builtin_ctz(~pile->lanes)] = updates->firsts[lane];
    pile->lanes = 2 * pile->lanes + 1;
    if (pile->lanes == ALL_LANES) {
        append_held(backlog, pile, ALL_LANES);
        pile->lanes = 0;
    }
    return true;
}

void backlog_hold(Backlog *backlog, const Updates *updates) {
    Mask left = updates->lanes;
    if (left != ALL_LANES || !updates->share_place || backlog->piled[pile_for(updates, 0)])
        EACH_LANE (lane, updates->lanes)
            left ^= (Mask)add_to_pile(backlog, updates, lane) << lane;
    append_held(backlog, updates, left);
}

void backlog_tally(Backlog *backlog, const Updates *updates) {
    EACH_LANE (lane, updates->lanes) {
        uint32_t *place = (uint32_t *)updates->places[lane];
        size_t at = (uintptr_t)place / sizeof *place % TALLIES;
        if (backlog->tallied[at] != place)
            replace_tally(backlog, at, place);
        backlog->tallies[at] += (uint32_t)updates->firsts[lane];
    }
}

void backlog_make_way(Backlog *backlog, const Region *region) {
    for (unsigned i = 0; i < backlog->region_count; i++)
        if (overlap(&backlog->regions[i], region))
            close_backlog(backlog);
}

void backlog_finish(Backlog *backlog) {
    if (backlog)
        close_backlog(backlog);
    g_free(backlog);
}
