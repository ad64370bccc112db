// The program runs once for a box of threads, with a range in each register. A branch that can go
// either way goes both, with its operands narrowed, and the two states are joined where they meet.
// A loop is followed turn by turn, until it ends or comes back to a state that it has been in.
// A long one is first tried with its counter at all the values that its condition allows.
// Where a test fails, the box is cut in two along the axis that widens the address most.
#include "runtime/shared/twin/proof.h"

#include <string.h>

enum {
    AXES = 6, // The slots of blockIdx and threadIdx.
    AXIS_NONE = AXES,
    AXIS_MEMORY, // No cut can narrow it.
    AXIS_SURVEY, // Nor this, but a survey may, whose index is added.
    MOST_BOXES = 512,
    MOST_SURVEYS_TAKEN = 4,
    FIRST_LEAP = 8, // The turns of a loop in which its counter leaps.
    LAST_LEAP = 12,
    DEEPEST_NARROWING = 8,
    DEEPEST_RECOMPUTING = 10,
    SLOTS_IN_A_STEP = 8, // Of copying or joining a state.
};

typedef struct {
    int64_t low, high;
    uint32_t time; // Of its op.
    // One more than that op's index, or 0. The op still relates it to its operands unless one of
    // those has been set since.
    uint16_t maker;
    uint8_t zeros, axis;
} Value;

typedef struct {
    Value *waiting; // The join of the states that have come to it, or NULL.
    Value *seen;    // At the head of a loop, a state that has been followed from here; or NULL.
    uint32_t turns, entered_at;
} Visit;

typedef struct {
    Range axes[AXES];
} Box;

typedef struct {
    Bounds wanted, seen; // An `end` of 0 is for nothing.
    Range contents;      // Of what has been seen.
} Sighting;

struct Prover {
    ProofCode *code;
    const ProofOp *ops;
    Visit *visits;     // By block.
    GPtrArray *spares; // States.
    const ProofLaunch *launch;
    int64_t steps_left;
    uint32_t time;
    uint8_t fork_axis; // Of the latest branch that went both ways.
    uint8_t blamed_axis;
    bool may_leap, has_leapt;
    int surveys_left;
    Sighting sightings[PROOF_MOST_SURVEYS]; // By survey.
};

// States

static size_t state_bytes(const Prover *prover) {
    return prover->code->slot_count * sizeof(Value);
}

static Value *state_new(Prover *prover) {
    GPtrArray *spares = prover->spares;
    prover->steps_left -= prover->code->slot_count / SLOTS_IN_A_STEP;
    return spares->len ? g_ptr_array_steal_index(spares, spares->len - 1)
                       : g_malloc(state_bytes(prover));
}

static Value *state_copy(Prover *prover, const Value *state) {
    return memcpy(state_new(prover), state, state_bytes(prover));
}

static void state_release(Prover *prover, Value **state) {
    if (*state)
        g_ptr_array_add(prover->spares, g_steal_pointer(state));
}

static Range range_in(const Value *value) {
    return (Range){value->low, value->high, value->zeros};
}

static void set_range(Value *value, Range range) {
    value->low = range.low;
    value->high = range.high;
    value->zeros = range.zeros;
}

static Range range_at(const Prover *prover, const Value *state, ProofSlot slot) {
    if (slot == SLOT_NONE)
        return (Range){1, 1, 0}; // A missing condition holds.
    return slot < 0 ? g_array_index(prover->code->constants, Range, ~slot) : range_in(&state[slot]);
}

static bool is_variable(ProofSlot slot) {
    return slot >= 0 && slot != SLOT_NONE;
}

static uint64_t width_of(const Value *value) {
    return (uint64_t)value->high - (uint64_t)value->low;
}

static uint8_t wider_axis(const Value *a, const Value *b) {
    const Value *wider = !a || (b && width_of(b) > width_of(a)) ? b : a;
    return wider && width_of(wider) ? wider->axis : AXIS_NONE;
}

static const Value *value_at(const Value *state, ProofSlot slot) {
    return is_variable(slot) ? &state[slot] : NULL;
}

// The op that relates a value to its operands as they are now, or NULL.
static const ProofOp *maker_of(const Prover *prover, const Value *state, const Value *value) {
    const ProofOp *op = value->maker ? &prover->ops[value->maker - 1] : NULL;
    if (!op || (is_variable(op->a) && state[op->a].time >= value->time) ||
        (is_variable(op->b) && state[op->b].time >= value->time) ||
        (is_variable(op->condition) && state[op->condition].time >= value->time))
        return NULL;
    return op;
}

static void join(Prover *prover, Value *into, const Value *other) {
    prover->steps_left -= prover->code->slot_count / SLOTS_IN_A_STEP;
    for (Value *end = into + prover->code->slot_count; into < end; into++, other++) {
        if (into->time != other->time || into->maker != other->maker) {
            into->time = MAX(into->time, other->time);
            into->maker = 0;
        }
        if (into->low == other->low && into->high == other->high && into->zeros == other->zeros)
            continue;
        into->axis = wider_axis(into, other);
        set_range(into, range_hull(range_in(into), range_in(other)));
    }
}

// Whether following `seen` has followed all that `state` could lead to.
static bool covers(const Prover *prover, const Value *seen, const Value *state) {
    for (unsigned i = prover->code->slot_count; i-- > 0;)
        if (!range_holds(range_in(&seen[i]), range_in(&state[i])) ||
            (maker_of(prover, seen, &seen[i]) &&
             (seen[i].time != state[i].time || !maker_of(prover, state, &state[i]))))
            return false;
    return true;
}

// Conditions

// False if no thread can have `slot` in `allowed`.
static bool narrow(Prover *prover, Value *state, ProofSlot slot, Range allowed, int depth) {
    Range before = range_at(prover, state, slot), after = range_meet(before, allowed);
    if (range_is_empty(after) || !is_variable(slot) ||
        (after.low == before.low && after.high == before.high))
        return !range_is_empty(after);
    prover->steps_left--;
    set_range(&state[slot], after);
    const ProofOp *op = depth < DEEPEST_NARROWING ? maker_of(prover, state, &state[slot]) : NULL;
    if (!op || op->kind > PROOF_CONVERT)
        return true;
    Range a = range_at(prover, state, op->a), b = range_at(prover, state, op->b);
    if (op->kind == PROOF_CONVERT) {
        Range whole = range_meet(range_any(op->type), range_any((RangeType){op->bits, true}));
        bool keeps_value = range_holds(whole, a) && (op->type.is_signed || a.low >= 0);
        return !keeps_value || narrow(prover, state, op->a, after, depth + 1);
    }
    range_narrow(op->operation, op->type, after, &a, &b);
    return narrow(prover, state, op->a, a, depth + 1) && narrow(prover, state, op->b, b, depth + 1);
}

// A new state in which `condition` is `truth`; NULL if it cannot be.
static Value *suppose(Prover *prover, const Value *state, ProofSlot condition, bool truth) {
    Value *supposed = state_copy(prover, state);
    if (!narrow(prover, supposed, condition, range_between(truth, truth), 0))
        state_release(prover, &supposed);
    return supposed;
}

// Values

static Range read_parameter(const Prover *prover, const ProofOp *op) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)prover->launch->arguments[op->source.parameter] + op->source.at,
           op->type.bits / 8);
    return range_convert(range_exactly(bits, op->type), op->type, op->bits);
}

static Range recompute(Prover *prover, const Value *state, ProofSlot slot, int depth);

// As in `x < 0 ? 0 : x`, the condition may say something of what it chooses.
static Range select_range(Prover *prover, const Value *state, const ProofOp *op) {
    Range condition = range_at(prover, state, op->condition), result = {1, 0, 0};
    if (range_is_single(condition))
        return range_at(prover, state, condition.low ? op->a : op->b);
    for (int truth = 0; truth < 2; truth++) {
        Value *supposed = suppose(prover, state, op->condition, truth);
        Range chosen = supposed ? recompute(prover, supposed, truth ? op->a : op->b, 2) : result;
        if (!range_is_empty(chosen))
            result = range_is_empty(result) ? chosen : range_hull(result, chosen);
        state_release(prover, &supposed);
    }
    return range_is_empty(result) ? range_at(prover, state, op->a) : result;
}

static Range combine(const ProofOp *op, Range a, Range b) {
    if (op->kind == PROOF_APPLY)
        return range_apply(op->operation, op->type, a, b);
    return op->type.bits == 64 && op->bits == 64 ? a : range_convert(a, op->type, op->bits);
}

// A value that was computed before a condition narrowed its operands is narrower than it seems.
static Range recompute(Prover *prover, const Value *state, ProofSlot slot, int depth) {
    Range own = range_at(prover, state, slot);
    const ProofOp *op = is_variable(slot) && depth > 0 && !range_is_single(own)
                            ? maker_of(prover, state, &state[slot])
                            : NULL;
    if (!op || op->kind > PROOF_CONVERT || prover->steps_left-- < 0)
        return own;
    Range a = recompute(prover, state, op->a, depth - 1);
    Range b = recompute(prover, state, op->b, depth - 1);
    if (range_is_empty(a) || range_is_empty(b))
        return range_is_empty(a) ? a : b;
    return range_meet(own, combine(op, a, b));
}

static Range address_range(const CheckSite *site, Range base) {
    static const RangeType wide = {64, true};
    return range_apply(RANGE_ADD, wide, base,
                       range_exactly((uint64_t)site->access.address->offset, wide));
}

static void widen(Bounds *hull, Bounds part) {
    *hull = hull->end ? (Bounds){MIN(hull->begin, part.begin), MAX(hull->end, part.end)} : part;
}

// Whether a survey has seen all that a load may read. A loop is taken to go on through its array.
static bool is_surveyed(Prover *prover, const Value *state, const ProofOp *load) {
    Sighting *sighting = &prover->sightings[load->survey];
    Bounds part = prover->launch->bounds[source_set_only(load->site->sources)];
    Range address = address_range(load->site, range_at(prover, state, load->a));
    int64_t bytes = (int64_t)load->site->access.bytes;
    if (!prover->code->facts->has_loop)
        part = (Bounds){(uint64_t)MAX(address.low, (int64_t)part.begin),
                        (uint64_t)(MIN(address.high, (int64_t)part.end - bytes) + bytes)};
    widen(&sighting->wanted, part);
    return sighting->seen.end && sighting->seen.begin <= part.begin &&
           part.end <= sighting->seen.end;
}

static void compute(Prover *prover, Value *state, const ProofOp *op) {
    Range result;
    uint8_t axis = wider_axis(value_at(state, op->a), value_at(state, op->b));
    if (op->kind <= PROOF_CONVERT) {
        result = combine(op, range_at(prover, state, op->a), range_at(prover, state, op->b));
    } else if (op->kind == PROOF_SELECT) {
        result = select_range(prover, state, op);
        axis = axis == AXIS_NONE ? wider_axis(value_at(state, op->condition), NULL) : axis;
    } else if (op->kind == PROOF_PARAMETER) {
        result = read_parameter(prover, op);
    } else if (op->kind == PROOF_LOAD && is_surveyed(prover, state, op)) {
        result = range_convert(prover->sightings[op->survey].contents, op->type, op->bits);
        axis = AXIS_MEMORY;
    } else {
        result = range_convert(range_any(op->type), op->type, op->bits);
        axis = op->kind == PROOF_LOAD ? AXIS_SURVEY + op->survey : AXIS_MEMORY;
    }
    state[op->target] =
        (Value){result.low,   result.high, ++prover->time, (uint16_t)(op - prover->ops + 1),
                result.zeros, axis};
}

// Tests

static bool lies_in(Range address, int64_t bytes, uint64_t begin, uint64_t end) {
    return address.low >= (int64_t)begin && address.high <= (int64_t)end - bytes;
}

static bool lies_in_variable(const Prover *prover, const CheckSite *site, Range address,
                             int64_t bytes) {
    const GPtrArray *variables = prover->code->facts->variables;
    uint64_t position = ((uint64_t)address.low >> PROOF_VARIABLE_SHIFT) - 1;
    if (site->origin.kind <= ORIGIN_PLAIN || position >= variables->len)
        return false;
    const PtxVariable *variable = variables->pdata[position];
    bool is_exact = site->kind == SITE_VARIABLE;
    uint64_t begin = ((position + 1) << PROOF_VARIABLE_SHIFT) + (is_exact ? site->origin.start : 0);
    uint64_t size = is_exact ? site->origin.bytes : variable->bytes;
    if (is_exact ? variable != site->origin.variable : variable->space != PTX_SHARED)
        return false;
    return lies_in(address, bytes, begin, begin + (size ? size : prover->launch->shared_bytes));
}

static bool notes_stores(const Prover *prover, const CheckSite *site) {
    return prover->launch->stored && site->sources && site->access.kind != CHECK_READ;
}

static bool is_sound(const Prover *prover, const CheckSite *site, Range base, Range count) {
    const Bounds *bounds = prover->launch->bounds;
    int64_t bytes = site->map >= 0 ? (int64_t)bounds[site->map].end : count.high;
    if (range_is_empty(base) || (site->access.byte_count && !count.low && !count.high))
        return true;
    Range address = address_range(site, base);
    if (count.low < 0 || address.zeros < __builtin_ctzll(site->access.alignment))
        return false;
    for (SourceSet left = site->sources & ~SOURCE_UNKNOWN; left; left &= left - 1) {
        Bounds own = bounds[__builtin_ctzll(left)];
        if (!lies_in(address, bytes, own.begin, own.end))
            continue;
        if (notes_stores(prover, site))
            widen(&prover->launch->stored[__builtin_ctzll(left)],
                  (Bounds){(uint64_t)address.low, (uint64_t)(address.high + bytes)});
        return true;
    }
    return site->kind == SITE_ALIGNED ||
           (site->kind != SITE_GLOBAL && lies_in_variable(prover, site, address, bytes));
}

static bool passes(Prover *prover, const Value *state, const ProofOp *op) {
    if (op->kind == PROOF_FAIL) {
        prover->blamed_axis = wider_axis(value_at(state, op->condition), NULL);
        return false;
    }
    Range count = range_at(prover, state, op->b);
    prover->blamed_axis = wider_axis(value_at(state, op->a), value_at(state, op->b));
    return (!notes_stores(prover, op->site) &&
            is_sound(prover, op->site, range_at(prover, state, op->a), count)) ||
           is_sound(prover, op->site, recompute(prover, state, op->a, DEEPEST_RECOMPUTING), count);
}

static bool passes_if_reached(Prover *prover, const Value *state, const ProofOp *op) {
    Range condition = range_at(prover, state, op->condition);
    if (range_is_single(condition))
        return !condition.low || passes(prover, state, op);
    Value *supposed = suppose(prover, state, op->condition, true);
    bool ok = !supposed || passes(prover, supposed, op);
    state_release(prover, &supposed);
    return ok;
}

// Blocks

// What the last turn computed says nothing of the next.
static void remember_turn(Prover *prover, Visit *visit, Value *state) {
    for (unsigned i = 0; i < prover->code->slot_count; i++)
        if (state[i].time > visit->entered_at)
            state[i].maker = 0;
    state_release(prover, &visit->seen);
    visit->seen = state_copy(prover, state);
}

// Takes `state`, which may be NULL.
static void go_to(Prover *prover, unsigned from, unsigned to, Value *state) {
    Visit *visit = to < prover->code->blocks->len && state ? &prover->visits[to] : NULL;
    if (visit && to <= from) {
        if (visit->seen && covers(prover, visit->seen, state))
            visit = NULL;
        else if (visit->turns++, !(visit->turns & (visit->turns - 1)) || prover->has_leapt)
            remember_turn(prover, visit, state);
    } else if (visit) {
        visit->turns = 0;
        visit->entered_at = prover->time;
    }
    if (visit && visit->waiting)
        join(prover, visit->waiting, state);
    else if (visit)
        visit->waiting = g_steal_pointer(&state);
    state_release(prover, &state);
}

// The comparison behind a condition, or NULL.
static const ProofOp *comparison_of(const Prover *prover, const Value *state, ProofSlot condition) {
    const ProofOp *op = is_variable(condition) ? maker_of(prover, state, &state[condition]) : NULL;
    if (!op || op->kind != PROOF_APPLY)
        return NULL;
    if (op->operation == RANGE_XOR && !is_variable(op->b))
        return comparison_of(prover, state, op->a);
    return op->operation == RANGE_LESS ? op : NULL;
}

// Widens what the loop has changed and then compared, up to the bound that keeps the loop going.
// Whatever this gives, it only adds to the states that are followed.
static void leap(Prover *prover, const Visit *head, const Value *before, Value *state,
                 ProofSlot condition) {
    const ProofOp *op = comparison_of(prover, before, condition);
    if (!op || !head->seen)
        return;
    for (int side = 0; side < 2; side++) {
        ProofSlot slot = side ? op->b : op->a;
        if (!is_variable(slot) || range_holds(range_in(&head->seen[slot]), range_in(&state[slot])))
            continue;
        Range sides[] = {range_at(prover, state, op->a), range_at(prover, state, op->b)};
        Range own = sides[side], outcome = range_at(prover, state, op->target);
        sides[side] = range_any(op->type);
        range_narrow(RANGE_LESS, op->type, outcome, &sides[0], &sides[1]);
        bool falls = own.low < head->seen[slot].low;
        Range widened = {falls ? MIN(own.low, sides[side].low) : own.low,
                         falls ? own.high : MAX(own.high, sides[side].high), 0};
        Range aligned = range_any(op->type);
        aligned.zeros = MIN(own.zeros, head->seen[slot].zeros);
        set_range(&state[slot], range_meet(widened, aligned));
        state[slot].maker = 0;
        prover->has_leapt = true;
    }
}

// Takes one way out of a block. False if a loop's leaps have led nowhere.
static bool branch(Prover *prover, unsigned from, bool truth, const Value *before, Value *state) {
    const ProofBlock *block = &g_array_index(prover->code->blocks, ProofBlock, from);
    unsigned to = block->next[truth];
    const Visit *head = state && to <= from && prover->may_leap ? &prover->visits[to] : NULL;
    bool is_lost =
        head && head->turns > LAST_LEAP && comparison_of(prover, before, block->condition);
    if (head && head->turns + 1 >= FIRST_LEAP)
        leap(prover, head, before, state, block->condition);
    go_to(prover, from, to, state);
    return !is_lost || !prover->has_leapt;
}

static bool run_block(Prover *prover, unsigned index) {
    const ProofBlock *block = &g_array_index(prover->code->blocks, ProofBlock, index);
    Value *state = g_steal_pointer(&prover->visits[index].waiting);
    prover->steps_left -= 1 + block->end - block->first;
    for (const ProofOp *op = prover->ops + block->first; op < prover->ops + block->end; op++) {
        if (op->kind < PROOF_TEST) {
            compute(prover, state, op);
        } else if (!passes_if_reached(prover, state, op)) {
            state_release(prover, &state);
            return false;
        }
    }
    Range condition = range_at(prover, state, block->condition);
    if (range_is_single(condition))
        return branch(prover, index, block->condition != SLOT_NONE && condition.low, state, state);
    bool holds = true;
    prover->fork_axis = wider_axis(value_at(state, block->condition), NULL);
    for (int truth = 0; truth < 2; truth++)
        if (block->next[truth] < prover->code->blocks->len)
            holds &= branch(prover, index, truth, state,
                            suppose(prover, state, block->condition, truth));
    state_release(prover, &state);
    return holds;
}

static Value *first_state(Prover *prover, const Box *box) {
    const ProofLaunch *launch = prover->launch;
    Value *state = state_new(prover);
    // A register that is read before it is set holds no value that a program can rely on.
    for (unsigned i = 0; i < prover->code->slot_count; i++)
        state[i] = (Value){.zeros = 64, .axis = AXIS_NONE};
    for (int axis = 0; axis < AXES; axis++) {
        unsigned size = axis < 3 ? launch->grid[axis] : launch->block[axis - 3];
        set_range(&state[axis], box->axes[axis]);
        state[axis].axis = (uint8_t)axis;
        set_range(&state[SLOT_GRID_SIZE + axis], range_between(size, size));
    }
    int64_t shared = (int64_t)launch->shared_bytes, cluster = launch->cluster_blocks;
    set_range(&state[SLOT_DYNAMIC_BYTES], range_between(shared, shared));
    set_range(&state[SLOT_CLUSTER_BLOCKS], range_between(cluster, cluster));
    return state;
}

static bool run_box(Prover *prover, const Box *box) {
    unsigned count = prover->code->blocks->len;
    bool holds = true;
    prover->time = 0;
    prover->fork_axis = prover->blamed_axis = AXIS_NONE;
    prover->has_leapt = false;
    if (count)
        prover->visits->waiting = first_state(prover, box);
    for (unsigned index = 0; holds && index < count && prover->steps_left >= 0;) {
        if (!prover->visits[index].waiting) {
            index++;
            continue;
        }
        holds = run_block(prover, index);
        const ProofBlock *block = &g_array_index(prover->code->blocks, ProofBlock, index);
        index =
            MIN(index, MIN(block->next[0], block->condition == SLOT_NONE ? count : block->next[1]));
    }
    for (Visit *visit = prover->visits; visit < prover->visits + count; visit++) {
        state_release(prover, &visit->waiting);
        state_release(prover, &visit->seen);
        *visit = (Visit){0};
    }
    return holds;
}

static bool learn_contents(Prover *prover, unsigned index) {
    const ProofLaunch *launch = prover->launch;
    Survey survey = g_array_index(prover->code->surveys, Survey, index);
    Sighting *sighting = &prover->sightings[index];
    sighting->seen = sighting->wanted;
    return launch->survey && prover->surveys_left-- > 0 &&
           launch->survey(launch->state, survey, sighting->seen, &sighting->contents);
}

// -1 if no cut can help.
static int axis_to_cut(int axis, const Box *box) {
    if (axis >= AXIS_MEMORY)
        return -1;
    if (axis < AXES && !range_is_single(box->axes[axis]))
        return axis;
    for (axis = 0; axis < AXES; axis++)
        if (!range_is_single(box->axes[axis]))
            return axis;
    return -1;
}

static ProofOutcome prove(Prover *prover, Box box, int *boxes_left) {
    bool holds = run_box(prover, &box);
    if (prover->steps_left < 0)
        return PROOF_TOO_LONG;
    if (holds)
        return PROOF_HOLDS;
    int axis = prover->blamed_axis == AXIS_NONE ? prover->fork_axis : prover->blamed_axis;
    if (prover->has_leapt) {
        prover->may_leap = false;
        return prove(prover, box, boxes_left);
    }
    if (axis >= AXIS_SURVEY && learn_contents(prover, (unsigned)(axis - AXIS_SURVEY)))
        return prove(prover, box, boxes_left);
    axis = axis_to_cut(axis, &box);
    if (axis < 0 || (*boxes_left -= 2) < 0)
        return PROOF_FAILS;
    Range whole = box.axes[axis];
    int64_t middle = whole.low + (whole.high - whole.low) / 2;
    box.axes[axis] = range_between(middle + 1, whole.high);
    ProofOutcome outcome = prove(prover, box, boxes_left);
    box.axes[axis] = range_between(whole.low, middle);
    return outcome == PROOF_HOLDS ? prove(prover, box, boxes_left) : outcome;
}

ProofOutcome prover_run(Prover *prover, const ProofLaunch *launch, int64_t most_steps) {
    Box box;
    for (int axis = 0; axis < 3; axis++) {
        box.axes[SLOT_BLOCK_INDEX + axis] = range_between(0, launch->grid[axis] - 1);
        box.axes[SLOT_THREAD_INDEX + axis] = range_between(0, launch->block[axis] - 1);
    }
    prover->launch = launch;
    prover->steps_left = most_steps;
    prover->may_leap = true;
    prover->surveys_left = MOST_SURVEYS_TAKEN;
    memset(prover->sightings, 0, prover->code->surveys->len * sizeof(Sighting));
    return prove(prover, box, &(int){MOST_BOXES});
}

Prover *prover_new(ProofCode *code) {
    Prover *prover = g_new(Prover, 1);
    *prover =
        (Prover){code, (const ProofOp *)(void *)code->ops->data, g_new0(Visit, code->blocks->len),
                 .spares = g_ptr_array_new_with_free_func(g_free)};
    return prover;
}

void prover_free(Prover *prover) {
    g_ptr_array_unref(prover->spares);
    g_free(prover->visits);
    proof_code_free(prover->code);
    g_free(prover);
}
