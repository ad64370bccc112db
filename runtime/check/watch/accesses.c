#include "runtime/check/watch/accesses.h"

#include "runtime/check/watch/barriers.h"
#include "runtime/check/watch/nans.h"
#include "runtime/check/watch/races.h"
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/window.h"

enum { MOST_PARTS = 4, SLOT_BASE = MOST_PARTS, SLOT_EXTENT }; // The parts of the value come first.
enum { ACCESS_FUEL = 6, TOUCH_FUEL = 1, SIGNAL_FUEL = 16 };
enum { POLLS_BETWEEN_LOOKS = 1 << 12, LONGEST_WAIT_US = 10000000 };

// Where an address leads.
typedef struct {
    PtxSpace space;
    uint64_t address; // In shared memory, an offset.
    Piece *piece;     // NULL for memory that is not the program's.
    uint64_t base;    // Added to the address, gives its place for order.h.
} Place;

#define SHARED_PLACES (UINT64_C(1) << 62) // Above every address.

static bool is_in_workspace(const Block *block, uint64_t address) {
    return block->launch->workspace && address - block->launch->workspace < WORKSPACE_BYTES;
}

LANE_HELPER Piece *find_global(const Block *block, uint64_t address) {
    Watched *watched = block->observation;
    Piece *piece = watched->recent;
    if (piece && address - piece->begin < piece->size)
        return piece;
    piece = is_in_workspace(block, address) ? NULL : mirror_find(watched->run->mirror, address);
    return watched->recent = piece;
}

bool accesses_find_region(const Block *block, uint64_t address, Region *region) {
    const Piece *piece = find_global(block, address);
    if (piece)
        *region = mirror_region(piece);
    return piece || (is_in_workspace(block, address) && regions_find(address, region));
}

LANE_HELPER Place find_place(const Warp *warp, PtxSpace space, uint64_t address) {
    if (space == PTX_GENERIC && (space = window_space_of(address)) == PTX_SHARED)
        address -= SHARED_WINDOW;
    if (space == PTX_SHARED) {
        Watched *owner = window_shared_owner(warp->block, &address)->observation;
        return (Place){space, address, address < owner->shared.size ? &owner->shared : NULL,
                       SHARED_PLACES + ((uint64_t)owner->order.block << RANK_SHIFT)};
    }
    return (Place){space, address, space == PTX_GLOBAL ? find_global(warp->block, address) : NULL,
                   0};
}

LANE_HELPER uint64_t address_of(const Warp *warp, const Op *op, unsigned lane) {
    return ((const uint64_t *)lanes(warp, op->slots[SLOT_BASE]))[lane] + (uint64_t)op->offset;
}

// Unwritten memory

static void check_value(const Touch *touch) {
    const Role *role = touch->role;
    Piece *piece = touch->piece;
    Run *run = touch->watched->run;
    uint64_t begin = touch->offset - role->lead,
             span = role->lead ? role->span : MAX(role->span, touch->bytes);
    if (touch->offset < role->lead || begin + span > piece->size)
        return;
    for (uint64_t at = begin; at < begin + span; at++)
        if (piece->states[at] != BYTE_UNWRITTEN)
            return;
    if (run_probes(run, FINDING_UNWRITTEN, role))
        memset(piece->bytes + touch->offset, run->probe.filler, touch->bytes);
    else if (role->own_line)
        run_note(run, &(Sighting){
                          FINDING_UNWRITTEN, .first = {role, touch->watched->number, touch->thread},
                          .is_shared = !piece->area, .address = piece->begin + touch->offset});
}

LANE_HELPER void mark_stored(Piece *piece, uint64_t offset, uint64_t bytes) {
    for (uint8_t *state = piece->states + offset; state < piece->states + offset + bytes; state++) {
        piece->unwritten -= *state == BYTE_UNWRITTEN;
        *state = BYTE_STORED;
    }
}

// Data

// A store is made here as well, so that the next lane's is compared with it.
LANE_HELPER void examine(const Touch *touch) {
    const Role *role = touch->role;
    Piece *piece = touch->piece;
    if (piece->unwritten && role->needs_value && piece->states[touch->offset] == BYTE_UNWRITTEN)
        check_value(touch);
    if (piece->granule_bytes && (role->kind != ROLE_TEST || touch->watched->run->source->is_full))
        races_examine(touch);
    if (touch->watched->run->met_probe && role->gives_value && piece->area)
        touch->watched->run->has_stored = true;
    if (piece->states && role->gives_value)
        mark_stored(piece, touch->offset, touch->bytes);
    if (touch->value && role->kind == ROLE_WRITE)
        memcpy(piece->bytes + touch->offset, touch->value, touch->bytes);
}

// One warp's instruction, on its way through the lanes.
typedef struct {
    Warp *warp;
    const Op *op;
    Touch touch;
    Piece *locked;
    int64_t fuel;
} Sweep;

LANE_HELPER void hold(Sweep *sweep, Piece *piece) {
    if (sweep->locked == piece)
        return;
    if (sweep->locked)
        g_mutex_unlock(&sweep->locked->lock);
    if (piece)
        g_mutex_lock(&piece->lock);
    sweep->locked = piece;
}

LANE_HELPER bool is_of_interest(const Piece *piece) {
    return piece && (piece->granule_bytes || piece->states);
}

LANE_HELPER void touch_bytes(Sweep *sweep, Place place, uint64_t bytes) {
    Touch *touch = &sweep->touch;
    while (is_of_interest(place.piece)) {
        if (place.piece->area && !touch->watched->run->is_serial)
            hold(sweep, place.piece);
        touch->piece = place.piece;
        touch->offset = place.address - place.piece->begin;
        touch->bytes = MIN(bytes, place.piece->size - touch->offset);
        examine(touch);
        sweep->fuel += TOUCH_FUEL + (int64_t)touch->bytes / 8;
        bytes -= touch->bytes;
        touch->value = NULL;
        place.address += touch->bytes;
        place.piece =
            bytes && place.piece->area ? find_global(sweep->warp->block, place.address) : NULL;
    }
}

// Flags and locks

static uint64_t part_of(const Sweep *sweep, unsigned part, unsigned lane) {
    return read_lane(sweep->warp, sweep->op->slots[part], sweep->touch.role->site->access.type,
                     lane);
}

static bool swap_changes(const Sweep *sweep, Place place, unsigned lane) {
    uint64_t old = 0, expected = part_of(sweep, 0, lane), bytes = sweep->touch.role->span;
    if (place.piece && place.address - place.piece->begin + bytes <= place.piece->size)
        memcpy(&old, place.piece->bytes + (place.address - place.piece->begin), bytes);
    return old == expected && expected != part_of(sweep, 1, lane);
}

static Scope scope_at(const Sweep *sweep, Place place) {
    return place.space == PTX_SHARED && sweep->warp->block->cluster->size == 1
               ? SCOPE_BLOCK
               : sweep->touch.role->scope;
}

// Programs read flags with no fence after, and work. A lock guards what is read again and again,
// so it needs one. A plain store is a flag's only straight after a fence.
static void signal_through(Sweep *sweep, Place place, unsigned lane) {
    Touch *touch = &sweep->touch;
    const Role *role = touch->role;
    Order *order = &touch->watched->order;
    bool is_strong = role->is_atomic || role->is_volatile;
    bool follows_fence = order_leave_fence(order, touch->thread);
    bool takes_lock = role->is_swap && swap_changes(sweep, place, lane);
    bool writes = role->is_swap ? takes_lock : role_writes(role);
    touch->is_signal = writes && (is_strong || follows_fence) &&
                       order_release(order, touch->thread, place.base + place.address,
                                     scope_at(sweep, place), role->releases) &&
                       role->kind == ROLE_WRITE;
    if (is_strong && role->is_used)
        order_acquire(order, touch->thread, place.base + place.address, scope_at(sweep, place),
                      takes_lock && !role->acquires);
    if (takes_lock && touch->watched->run->is_serial)
        touch->watched->run->took_lock = true;
    sweep->fuel += is_strong || touch->is_signal ? SIGNAL_FUEL : 0;
}

// False if it has given the run up.
static bool note_poll(Warp *warp, const Op *op) {
    Run *run = watched_of(warp)->run;
    if (!run->is_serial || ++run->polls % POLLS_BETWEEN_LOOKS ||
        g_get_monotonic_time() - run->progress_us < LONGEST_WAIT_US)
        return true;
    run_give_up(warp, op, "it waits for the host or for other work");
    return false;
}

// Instructions

static void touch_lane(Sweep *sweep, Place place, unsigned lane) {
    Touch *touch = &sweep->touch;
    const Role *role = touch->role;
    const CheckedAccess *access = &role->site->access;
    Run *run = touch->watched->run;
    size_t part_bytes = sweep->op->mode ? ptx_type_bytes(access->type) : 0;
    char value[MOST_PARTS * sizeof(uint64_t) + sizeof(uint64_t)];
    for (unsigned part = 0; part < sweep->op->mode && !role->is_swap; part++) {
        uint64_t bits = part_of(sweep, part, lane);
        memcpy(value + part * part_bytes, &bits, sizeof bits);
        if (place.space == PTX_GLOBAL && run->source->roles->has_arithmetic)
            nans_examine_store(run, actor_at(sweep->warp, role, lane), bits,
                               place.address + part * part_bytes);
    }
    touch->value = sweep->op->mode && !role->is_swap ? value : NULL;
    touch_bytes(sweep, place, access->bytes);
    touch->value = NULL;
}

static void touch_matrix(Sweep *sweep, unsigned lane) {
    const CheckedAccess *access = &sweep->touch.role->site->access;
    const Op *op = sweep->op;
    uint64_t pitch = access->stride
                         ? read_lane(sweep->warp, op->slots[SLOT_EXTENT], PTX_U32, lane) *
                               ptx_type_bytes(access->type)
                         : access->bytes;
    for (size_t row = 0; row < access->rows; row++)
        touch_bytes(
            sweep,
            find_place(sweep->warp, access->space, address_of(sweep->warp, op, lane) + row * pitch),
            access->bytes);
}

// Of neighbours that read one address, the two at the ends stand for all.
VECTORISED static Mask lanes_to_examine(const Warp *warp, const Op *op) {
    const Role *role = op->data;
    const CheckedAccess *access = &role->site->access;
    const uint64_t *bases = lanes(warp, op->slots[SLOT_BASE]);
    Mask active = warp->active, like_next = 0;
    if (access->rows || access->lanes)
        return access->rows ? active & 1 : active & (Mask)low_bits(access->lanes);
    if (access->byte_count) { // It is a cp.async that may read less, or nothing.
        EACH_LANE (lane, active)
            if (read_lane(warp, op->slots[SLOT_EXTENT], PTX_U32, lane) < access->bytes)
                active &= ~(1U << lane);
        return active;
    }
    if (role->kind != ROLE_READ || watched_of(warp)->order.threads)
        return active;
    for (int lane = 0; lane + 1 < LANES; lane++)
        like_next |= (Mask)(bases[lane] == bases[lane + 1]) << lane;
    like_next &= active & active >> 1;
    return active & ~(like_next & like_next << 1);
}

static void sweep_lanes(Sweep *sweep) {
    const Role *role = sweep->touch.role;
    const CheckedAccess *access = &role->site->access;
    bool signals = sweep->touch.watched->order.threads;
    bool has_one_array =
        role->site->kind == SITE_GLOBAL && source_set_only(role->site->sources) >= 0;
    EACH_LANE (lane, lanes_to_examine(sweep->warp, sweep->op)) {
        Place place =
            find_place(sweep->warp, access->space, address_of(sweep->warp, sweep->op, lane));
        if (place.space != PTX_SHARED && place.space != PTX_GLOBAL)
            continue;
        if (role->kind == ROLE_READ && has_one_array && !is_of_interest(place.piece) &&
            !role->is_volatile)
            return;
        sweep->touch.thread = sweep->warp->first_thread + lane;
        if (signals)
            signal_through(sweep, place, lane);
        if (access->rows)
            touch_matrix(sweep, lane);
        else
            touch_lane(sweep, place, lane);
    }
}

// Its mode is the count of the parts of the value that it stores.
static void hear_access(Warp *warp, const Op *op) {
    const Role *role = op->data;
    Order *order = &watched_of(warp)->order;
    bool is_collective = role->site->access.is_collective;
    Sweep sweep = {warp, op, .touch = {.watched = watched_of(warp), .role = role}};
    if (role->decides && (role->is_atomic || role->is_volatile) && !note_poll(warp, op))
        return;
    if (role->kind == ROLE_UPDATE &&
        is_in_workspace(warp->block, address_of(warp, op, (unsigned)__builtin_ctz(warp->active))))
        barriers_arrive_in_grid(warp, role);
    if (is_collective)
        order_join_lanes(order, warp->first_thread / LANES, ALL_LANES);
    if (role->releases)
        order_tick(order);
    sweep_lanes(&sweep);
    hold(&sweep, NULL);
    if (is_collective)
        order_join_lanes(order, warp->first_thread / LANES, ALL_LANES);
    run_charge(warp, sweep.fuel + ACCESS_FUEL);
}

static void hear_fence(Warp *warp, const Op *op) {
    Order *order = &watched_of(warp)->order;
    order_tick(order);
    EACH_LANE (lane, warp->active)
        order_fence(order, warp->first_thread + lane, ((const Role *)op->data)->scope);
    run_charge(warp, SIGNAL_FUEL);
}

typedef enum { MBARRIER_SET, MBARRIER_ARRIVAL, MBARRIER_WAIT } MbarrierUse;

static void hear_mbarrier(Warp *warp, const Op *op) {
    const Role *role = op->data;
    Order *order = &watched_of(warp)->order;
    Mask active = warp->active;
    if (op->mode == MBARRIER_WAIT)
        active &= read_mask(warp, op->slots[0]);
    order_tick(order);
    EACH_LANE (lane, active) {
        Place place = find_place(warp, role->site->access.space, address_of(warp, op, lane));
        unsigned thread = warp->first_thread + lane;
        if (op->mode == MBARRIER_ARRIVAL)
            order_release(order, thread, place.base + place.address, SCOPE_BLOCK, true);
        else if (op->mode == MBARRIER_WAIT)
            order_acquire(order, thread, place.base + place.address, SCOPE_BLOCK, false);
        else if (place.piece && !place.piece->area &&
                 place.address + role->span <= place.piece->size)
            mark_stored(place.piece, place.address, role->span);
    }
    run_charge(warp, (int64_t)SIGNAL_FUEL * (1 + __builtin_popcount(active)));
}

// Taps

static Op op_at_address(Decoder *decoder, const Role *role, Handler *handler) {
    const CheckedAccess *access = &role->site->access;
    Address address = decoder_address(
        decoder, (size_t)(access->address - role->instruction->operands), access->space);
    return (Op){handler, {[SLOT_BASE] = address.base}, .offset = address.offset, .data = role};
}

// What a store or an atomic is given follows its address.
static void add_value(Decoder *decoder, const CheckedAccess *access, bool is_swap, Op *op) {
    const PtxOperand *value =
        decoder_operand(decoder, (size_t)(access->address - access->instruction->operands) + 1);
    size_t count = is_swap ? 2 : value->kind == PTX_LIST ? value->item_count : 1;
    if (count > MOST_PARTS || ptx_type_bytes(access->type) > sizeof(uint64_t) ||
        (is_swap ? access->instruction->operand_count < 4
                 : count * ptx_type_bytes(access->type) != access->bytes))
        return;
    for (op->mode = 0; op->mode < count; op->mode++)
        op->slots[op->mode] = decoder_source(
            decoder,
            value->kind == PTX_LIST && !is_swap ? &value->items[op->mode] : value + op->mode,
            access->type);
}

void accesses_tap_before(Decoder *decoder, const Role *role) {
    if (role->kind == ROLE_FENCE)
        decoder_emit(decoder, (Op){hear_fence, .data = role});
    if (!role->site || role->kind == ROLE_MBARRIER || ptx_has(role->instruction, "bulk"))
        return;
    const CheckedAccess *access = &role->site->access;
    const PtxOperand *extent = access->stride ? access->stride : access->byte_count;
    if (extent && extent->kind == PTX_REGISTER &&
        decoder_register_type(decoder, extent) == PTX_PRED)
        return; // It is the source of a copy that may be ignored.
    Op op = op_at_address(decoder, role, hear_access);
    if (extent)
        op.slots[SLOT_EXTENT] = decoder_source(decoder, extent, PTX_U32);
    if (role_writes(role) && !role->is_async && !access->is_collective)
        add_value(decoder, access, role->is_swap, &op);
    decoder_emit(decoder, op);
}

void accesses_tap_after(Decoder *decoder, const Role *role) {
    const PtxInstruction *instruction = role->instruction;
    if (role->kind != ROLE_MBARRIER)
        return;
    Op op = op_at_address(decoder, role, hear_mbarrier);
    op.mode = ptx_has(instruction, "test_wait") || ptx_has(instruction, "try_wait") ? MBARRIER_WAIT
              : ptx_has(instruction, "init") || ptx_has(instruction, "inval")       ? MBARRIER_SET
                                                                              : MBARRIER_ARRIVAL;
    if (op.mode == MBARRIER_WAIT)
        op.slots[0] = decoder_source_at(decoder, 0, PTX_PRED);
    decoder_emit(decoder, op);
}
