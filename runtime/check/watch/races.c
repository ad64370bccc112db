// For each kind of access, a granule keeps the stamps of the lowest and the highest thread among
// those that nothing orders. A group of neighbours that has synchronised with both has
// synchronised with all between.
#include "runtime/check/watch/races.h"

// From the top, a stamp has the block, the thread, the time, the role and a mark. A write's mark
// says that it is a signal, and a read's that it saw a value which it could count on.
typedef uint64_t Stamp;
enum { THREAD_BITS = 10, TIME_SHIFT = ROLE_BITS + 1, FEWEST_TIME_BITS = 10, MARK = 1 };

unsigned races_time_bits(uint64_t block_count) {
    int bits = 64 - THREAD_BITS - TIME_SHIFT - (int)g_bit_storage(block_count);
    return bits < FEWEST_TIME_BITS ? 0 : (unsigned)MIN(bits, 31);
}

// An access to one granule.
typedef struct {
    const Touch *touch;
    const Order *order;
    unsigned time_bits;
    size_t granule;
    Stamp stamp;
} Visit;

// No time is later, so a copy that has it is ordered before nothing.
LANE_HELPER uint32_t pending_time(unsigned time_bits) {
    return (uint32_t)low_bits(time_bits);
}

LANE_HELPER uint64_t maker_of(const Visit *visit, Stamp stamp) {
    return stamp >> TIME_SHIFT >> visit->time_bits;
}

LANE_HELPER Moment moment_of(const Visit *visit, Stamp stamp) {
    uint64_t maker = maker_of(visit, stamp);
    return (Moment){(uint32_t)(maker >> THREAD_BITS), (uint32_t)(maker & low_bits(THREAD_BITS)),
                    (uint32_t)(stamp >> TIME_SHIFT) & pending_time(visit->time_bits)};
}

static const Role *role_of(const Visit *visit, Stamp stamp) {
    return roles_at(visit->touch->watched->run->source->roles, stamp >> 1 & low_bits(ROLE_BITS));
}

LANE_HELPER Stamp stamp_at(const Visit *visit, unsigned kind, int end) {
    const Stamp *stamps = visit->touch->piece->stamps[kind][end];
    return stamps ? stamps[visit->granule] : 0;
}

LANE_HELPER bool is_unordered(const Visit *visit, Stamp other) {
    return other && !order_precedes(visit->order, visit->touch->thread, moment_of(visit, other));
}

LANE_HELPER void put(const Visit *visit, unsigned kind, int end, Stamp stamp) {
    Piece *piece = visit->touch->piece;
    Stamp **stamps = &piece->stamps[kind][end];
    if (!*stamps && stamp)
        *stamps = g_new0(Stamp, piece->size / piece->granule_bytes + 1);
    if (*stamps)
        (*stamps)[visit->granule] = stamp;
}

LANE_HELPER void remember(const Visit *visit, RoleKind kind) {
    Stamp low = visit->stamp, high = low;
    for (int end = 0; end < 2; end++) {
        Stamp other = stamp_at(visit, kind, end);
        if (!is_unordered(visit, other))
            continue;
        low = MIN(low, other);
        high = MAX(high, other);
    }
    put(visit, kind, 0, low);
    put(visit, kind, 1, high == low ? 0 : high);
}

static Actor actor_of(const Visit *visit, Stamp stamp) {
    Moment moment = moment_of(visit, stamp);
    return (Actor){role_of(visit, stamp),
                   run_block_number(visit->touch->watched->run, moment.block), moment.thread};
}

// As in `if (level[w] == UNSEEN) level[w] = now`, beside other tests of a level; or a flag
// that ends a search early.
static bool tests_mark(const Role *read, const Role *write) {
    return read->kind == ROLE_READ && read->only_decides && write->marks;
}

static FindingKind kind_of_race(const Visit *visit, Stamp other) {
    const Touch *touch = visit->touch;
    const Role *own = touch->role, *role = role_of(visit, other);
    Moment moment = moment_of(visit, other);
    if (moment.time == pending_time(visit->time_bits))
        return FINDING_COPY_RACE;
    if (own->kind == ROLE_TEST || role->kind == ROLE_TEST ||
        (touch->piece->area && (tests_mark(own, role) || tests_mark(role, own))))
        return FINDING_TEST_RACE;
    return moment.block == visit->order->block && moment.thread / LANES == touch->thread / LANES &&
                   (own->is_volatile || role->is_volatile) &&
                   !(touch->piece->area &&
                     (touch->watched->run->took_lock || own->is_atomic || role->is_atomic))
               ? FINDING_WARP_RACE
               : FINDING_RACE;
}

static void report(const Visit *visit, Stamp other) {
    const Touch *touch = visit->touch;
    Actor earlier = actor_of(visit, other), own = actor_of(visit, visit->stamp);
    FindingKind kind = kind_of_race(visit, other);
    if ((!earlier.role->own_line && !own.role->own_line) ||
        (kind == FINDING_TEST_RACE && !touch->watched->run->source->is_full))
        return;
    bool is_first = kind == FINDING_COPY_RACE || earlier.block < own.block ||
                    (earlier.block == own.block && earlier.thread < own.thread);
    run_note(
        touch->watched->run,
        &(Sighting){kind, is_first ? earlier : own, is_first ? own : earlier, !touch->piece->area,
                    .address = touch->piece->begin +
                               MAX(visit->granule * touch->piece->granule_bytes, touch->offset)});
}

typedef bool Excuse(const Visit *visit, Stamp other);

LANE_HELPER void race_with(const Visit *visit, RoleKind kind, Excuse *excuses) {
    for (int end = 0; end < 2; end++) {
        Stamp other = stamp_at(visit, kind, end);
        if (is_unordered(visit, other) && !(excuses && excuses(visit, other)))
            report(visit, other);
    }
}

// Excuses

static bool is_marked(const Visit *visit G_GNUC_UNUSED, Stamp other) {
    return other & MARK;
}

// One is a write and the other is atomic or a peek: the first sets a flag for the second.
static bool is_flag(const Visit *visit, Stamp other) {
    bool writes = visit->touch->role->kind == ROLE_WRITE;
    Stamp write = writes ? visit->stamp : other, watcher = writes ? other : visit->stamp;
    return write & MARK || (role_of(visit, write)->is_volatile && role_of(visit, watcher)->decides);
}

// Both are atomic, or peeks.
static bool is_in_scope(const Visit *visit, Stamp other) {
    const Role *own = visit->touch->role, *role = role_of(visit, other);
    return moment_of(visit, other).block == visit->order->block ||
           (own->scope == SCOPE_DEVICE && role->scope == SCOPE_DEVICE) ||
           (!role_writes(own) && !role_writes(role));
}

// Rules

// The thread that takes the last ticket has seen all the others taken, and may reset the counter.
LANE_HELPER void race_with_updates(const Visit *visit, Excuse *excuses) {
    Stamp latest = stamp_at(visit, LATEST_UPDATE, 0);
    if (!latest || is_unordered(visit, latest))
        race_with(visit, ROLE_UPDATE, excuses);
}

// Threads that all write one value may read it too.
LANE_HELPER void read_granule(Visit *visit) {
    Stamp low = stamp_at(visit, ROLE_WRITE, 0), high = stamp_at(visit, ROLE_WRITE, 1);
    uint64_t own = maker_of(visit, visit->stamp);
    bool is_settled = low && (!is_unordered(visit, low) ||
                              (high && !role_of(visit, low)->is_async &&
                               (!is_unordered(visit, high) ||
                                (maker_of(visit, low) < own && own < maker_of(visit, high)))));
    if (is_settled)
        visit->stamp |= MARK;
    else
        race_with(visit, ROLE_WRITE, NULL);
    race_with_updates(visit, NULL);
}

// Copies and matrix stores whose values are not at hand are taken to agree with their like.
static bool repeats_value(const Visit *visit, Stamp last) {
    const Touch *touch = visit->touch;
    size_t bytes = touch->piece->granule_bytes, offset = visit->granule * bytes;
    if (!touch->value)
        return role_of(visit, last)->is_async == touch->role->is_async &&
               role_of(visit, last)->site->access.is_collective ==
                   touch->role->site->access.is_collective;
    return memcmp(touch->piece->bytes + offset, touch->value + (offset - touch->offset), bytes) ==
           0;
}

LANE_HELPER void write_granule(const Visit *visit) {
    Stamp low = stamp_at(visit, ROLE_WRITE, 0), high = stamp_at(visit, ROLE_WRITE, 1);
    bool has_rival = is_unordered(visit, low) || is_unordered(visit, high);
    bool agrees = has_rival && repeats_value(visit, low);
    if (agrees && !visit->touch->watched->run->has_equal_writes)
        visit->touch->watched->run->has_equal_writes = true;
    if (has_rival && !agrees)
        race_with(visit, ROLE_WRITE, NULL);
    race_with(visit, ROLE_READ, agrees ? is_marked : NULL);
    race_with(visit, ROLE_TEST, agrees ? is_marked : NULL);
    race_with_updates(visit, is_flag);
    race_with(visit, ROLE_PEEK, is_flag);
}

// A loop around a compare-and-swap starts with a plain read, so a peek does not race with reads.
static void update_granule(const Visit *visit) {
    if (visit->touch->role->kind == ROLE_UPDATE) {
        race_with(visit, ROLE_READ, NULL);
        race_with(visit, ROLE_TEST, NULL);
        put(visit, LATEST_UPDATE, 0, visit->touch->role->is_used ? visit->stamp : 0);
    }
    race_with(visit, ROLE_WRITE, is_flag);
    if (!visit->touch->piece->area)
        return;
    race_with(visit, ROLE_UPDATE, is_in_scope);
    race_with(visit, ROLE_PEEK, is_in_scope);
}

LANE_HELPER Stamp stamp_for(const Visit *visit, uint32_t time) {
    const Touch *touch = visit->touch;
    uint64_t maker = (uint64_t)visit->order->block << THREAD_BITS | touch->thread;
    return (maker << visit->time_bits | time) << TIME_SHIFT | touch->role->number << 1 |
           touch->is_signal;
}

// As `d[i] = min(d[i], x)` mostly does. A sum that adds nothing is so only by chance.
static bool changes_nothing(const Touch *touch) {
    return touch->role->kind == ROLE_WRITE && !touch->role->accumulates && touch->value &&
           memcmp(touch->piece->bytes + touch->offset, touch->value, touch->bytes) == 0;
}

void races_examine(const Touch *touch) {
    RoleKind kind = touch->role->kind;
    unsigned shift = (unsigned)__builtin_ctz(touch->piece->granule_bytes);
    if (role_writes(touch->role) && (touch->offset | touch->bytes) & low_bits(shift))
        return; // It has strayed here from another array.
    if (touch->role->writes_back && changes_nothing(touch))
        return;
    Visit visit = {touch, &touch->watched->order, touch->watched->run->time_bits,
                   touch->offset >> shift, 0};
    Stamp stamp = stamp_for(&visit, touch->role->is_async && kind == ROLE_WRITE
                                        ? pending_time(visit.time_bits)
                                        : visit.order->now);
    for (; visit.granule << shift < touch->offset + touch->bytes; visit.granule++) {
        visit.stamp = stamp;
        if (kind == ROLE_READ || kind == ROLE_TEST)
            read_granule(&visit);
        else if (kind == ROLE_WRITE)
            write_granule(&visit);
        else
            update_granule(&visit);
        remember(&visit, kind);
    }
}

void races_complete_copy(Watched *watched, unsigned thread, uint64_t offset, uint64_t bytes) {
    Piece *piece = &watched->shared;
    Visit visit = {.time_bits = watched->run->time_bits};
    uint64_t done = (uint64_t)(pending_time(visit.time_bits) ^ watched->order.now) << TIME_SHIFT;
    for (int end = 0; end < 2; end++) {
        Stamp *stamps = piece->stamps[ROLE_WRITE][end];
        for (uint64_t at = offset; stamps && at < offset + bytes; at += piece->granule_bytes) {
            Moment moment = moment_of(&visit, stamps[at / piece->granule_bytes]);
            if (moment.thread == thread && moment.time == pending_time(visit.time_bits))
                stamps[at / piece->granule_bytes] ^= done;
        }
    }
}
