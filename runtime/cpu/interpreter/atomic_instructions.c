// `atom` and `red`, and the instructions that order memory or give way to other threads.
#include <math.h>

#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/float_form.h"
#include "runtime/cpu/interpreter/float_format.h"
#include "runtime/cpu/interpreter/window.h"

enum { SLOT_OLD, SLOT_ADDRESS, SLOT_FIRST, SLOT_SECOND };

// The new contents of memory. Only as many bits as the type has are kept.
typedef uint64_t Update(uint64_t old, uint64_t b, uint64_t c);

#define UPDATE(name, expression)                                                                   \
    static uint64_t name(G_GNUC_UNUSED uint64_t old, uint64_t b, G_GNUC_UNUSED uint64_t c) {       \
        return (expression);                                                                       \
    }

static float flushed(uint64_t bits) {
    return f32_flushed(f32_value((uint32_t)bits));
}

UPDATE(and_bits, old &b)
UPDATE(or_bits, old | b)
UPDATE(xor_bits, old ^ b)
UPDATE(exchange, b)
UPDATE(compare_and_swap, old == b ? c : old)
UPDATE(add_integer, old + b)
UPDATE(increment, old >= b ? 0 : old + 1)
UPDATE(decrement, old == 0 || old > b ? b : old - 1)
UPDATE(min_unsigned, MIN(old, b))
UPDATE(max_unsigned, MAX(old, b))
UPDATE(min_s32, (int32_t)old < (int32_t)b ? old : b)
UPDATE(max_s32, (int32_t)old > (int32_t)b ? old : b)
UPDATE(min_s64, (int64_t)old < (int64_t)b ? old : b)
UPDATE(max_s64, (int64_t)old > (int64_t)b ? old : b)
UPDATE(add_f16, f16_from_double((double)f16_to_float(old) + f16_to_float(b)))
UPDATE(add_bf16, bf16_from_double((double)bf16_to_float(old) + bf16_to_float(b)))
UPDATE(add_f16x2, add_f16(old, b, c) | add_f16(old >> 16, b >> 16, c) << 16)
UPDATE(add_bf16x2, add_bf16(old, b, c) | add_bf16(old >> 16, b >> 16, c) << 16)
UPDATE(add_f32, f32_canonical(f32_value(old) + f32_value(b)))
UPDATE(add_f32_flushing, f32_canonical(f32_flushed(flushed(old) + flushed(b))))
UPDATE(add_f64, f64_bits(f64_value(old) + f64_value(b)))
UPDATE(add_f64_keeping_nan, isnan(f64_value(b))     ? b
                            : isnan(f64_value(old)) ? old
                                                    : add_f64(old, b, c))

#define TYPE(name) (1U << PTX_##name)
#define WORDS (TYPE(B32) | TYPE(B64))
#define UNSIGNED (TYPE(U32) | TYPE(U64))

typedef struct {
    const char *operation;
    unsigned types;
    Update *update;
    Update *global_update; // If it differs.
} AtomicForm;

static const AtomicForm forms[] = {
    {"and", WORDS, and_bits, NULL},
    {"or", WORDS, or_bits, NULL},
    {"xor", WORDS, xor_bits, NULL},
    {"exch", WORDS, exchange, NULL},
    {"cas", WORDS | TYPE(B16), compare_and_swap, NULL},
    {"inc", TYPE(U32), increment, NULL},
    {"dec", TYPE(U32), decrement, NULL},
    {"min", UNSIGNED, min_unsigned, NULL},
    {"max", UNSIGNED, max_unsigned, NULL},
    {"min", TYPE(S32), min_s32, NULL},
    {"max", TYPE(S32), max_s32, NULL},
    {"min", TYPE(S64), min_s64, NULL},
    {"max", TYPE(S64), max_s64, NULL},
    {"add", TYPE(U32) | TYPE(S32), add_integer, NULL},
    {"add", TYPE(U64) | TYPE(S64), add_integer, NULL}, // A backlog tells the widths by their rows.
    {"add", TYPE(F16), add_f16, NULL},
    {"add", TYPE(BF16), add_bf16, NULL},
    {"add", TYPE(F16X2), add_f16x2, NULL},
    {"add", TYPE(BF16X2), add_bf16x2, NULL},
    {"add", TYPE(F32), add_f32, add_f32_flushing},
    {"add", TYPE(F64), add_f64, add_f64_keeping_nan},
};

// One instruction on its way through the lanes. Only `cas` has seconds.
typedef struct {
    const uint64_t *firsts, *seconds;
    uint64_t *olds;
    size_t bytes;
} Operands;

static uint64_t load(const char *place, size_t bytes) {
    if (bytes == 2)
        return __atomic_load_n((const uint16_t *)place, __ATOMIC_RELAXED);
    if (bytes == 4)
        return __atomic_load_n((const uint32_t *)place, __ATOMIC_RELAXED);
    return __atomic_load_n((const uint64_t *)place, __ATOMIC_RELAXED);
}

static void store(char *place, size_t bytes, uint64_t value) {
    if (bytes == 2)
        *(uint16_t *)place = (uint16_t)value;
    else if (bytes == 4)
        *(uint32_t *)place = (uint32_t)value;
    else
        *(uint64_t *)place = value;
}

static bool replace(char *place, size_t bytes, uint64_t old, uint64_t value) {
    if (bytes == 2)
        return __sync_bool_compare_and_swap((uint16_t *)place, (uint16_t)old, (uint16_t)value);
    if (bytes == 4)
        return __sync_bool_compare_and_swap((uint32_t *)place, (uint32_t)old, (uint32_t)value);
    return __sync_bool_compare_and_swap((uint64_t *)place, old, value);
}

LANE_HELPER bool is_subnormal(float value) {
    return (f32_bits(value) & INT32_MAX) - 1 < 0x7fffff;
}

// Sums that need no flushing can stay in a floating-point register.
LANE_HELPER bool add_ordinary_floats(const Operands *operands, Mask run, uint64_t *value) {
    float sum = f32_value((uint32_t)*value);
    bool is_doubtful = is_subnormal(sum);
    EACH_LANE (lane, run) {
        float addend = f32_value((uint32_t)operands->firsts[lane]);
        operands->olds[lane] = f32_bits(sum);
        sum += addend;
        is_doubtful |= is_subnormal(addend);
        is_doubtful |= is_subnormal(sum);
    }
    if (is_doubtful || isnan(sum))
        return false;
    *value = f32_bits(sum);
    return true;
}

LANE_HELPER uint64_t apply_in_turn(const Operands *operands, Update *update, Mask run,
                                   uint64_t value) {
    if ((update == add_f32 || update == add_f32_flushing) &&
        add_ordinary_floats(operands, run, &value))
        return value;
    uint64_t kept_bits = UINT64_MAX >> (64 - 8 * operands->bytes);
    EACH_LANE (lane, run) {
        uint64_t b = operands->firsts[lane], c = operands->seconds[lane];
        operands->olds[lane] = value;
        // Most are additions, which a direct call lets the compiler inline.
        value =
            (update == add_integer ? add_integer(value, b, c) : update(value, b, c)) & kept_bits;
    }
    return value;
}

// The lanes of `run` share the place, so one atomic step of the host serves them all.
LANE_HELPER void update_place(char *place, const AtomicForm *form, const Operands *operands,
                              Mask run) {
    Update *update = form->global_update ? form->global_update : form->update;
    uint64_t old;
    do
        old = load(place, operands->bytes);
    while (!replace(place, operands->bytes, old, apply_in_turn(operands, update, run, old)));
}

LANE_HELPER bool adds_words(const Updates *updates) {
    return ((const AtomicForm *)updates->form)->update == add_integer && updates->bytes == 4;
}

static void update_global(const Updates *updates, const Operands *operands) {
    const AtomicForm *form = updates->form;
    if (updates->share_place)
        update_place(updates->places[__builtin_ctz(updates->lanes)], form, operands,
                     updates->lanes);
    else if (adds_words(updates))
        EACH_LANE (lane, updates->lanes)
            operands->olds[lane] = __sync_fetch_and_add((uint32_t *)updates->places[lane],
                                                        (uint32_t)updates->firsts[lane]);
    else
        EACH_LANE (lane, updates->lanes)
            update_place(updates->places[lane], form, operands, 1U << lane);
}

static void apply_updates(const Updates *updates) {
    uint64_t olds[LANES];
    update_global(updates, &(Operands){updates->firsts, updates->firsts, olds, updates->bytes});
}

// A block is on one core at a time.
LANE_HELPER void update_shared(const Updates *updates, const Operands *operands) {
    Update *update = ((const AtomicForm *)updates->form)->update;
    size_t bytes = updates->bytes;
    if (updates->share_place) {
        char *place = updates->places[__builtin_ctz(updates->lanes)];
        store(place, bytes, apply_in_turn(operands, update, updates->lanes, load(place, bytes)));
    } else if (adds_words(updates)) {
        EACH_LANE (lane, updates->lanes) {
            uint64_t old = operands->olds[lane] = *(uint32_t *)updates->places[lane];
            store(updates->places[lane], 4, add_integer(old, operands->firsts[lane], 0));
        }
    } else {
        EACH_LANE (lane, updates->lanes) {
            char *place = updates->places[lane];
            store(place, bytes, apply_in_turn(operands, update, 1U << lane, load(place, bytes)));
        }
    }
}

// False unless `window` holds all the active lanes' places.
LANE_HELPER bool locate(const Warp *warp, const Op *op, Window window, Updates *updates) {
    const uint64_t *bases = lanes(warp, op->slots[SLOT_ADDRESS]);
    uint64_t first = bases[__builtin_ctz(updates->lanes)],
             shift = (uint64_t)op->offset - window.begin;
    uint64_t last = window.size - updates->bytes, negative = 0, apart = 0, active = updates->lanes;
    for (uint64_t lane = 0; lane < LANES; lane++) {
        uint64_t offset = bases[lane] + shift, is_active = -(active >> lane & 1);
        negative |= (offset | (last - offset)) & is_active;
        apart |= (bases[lane] ^ first) & is_active;
        updates->places[lane] = (char *)((uintptr_t)window.bytes + offset);
    }
    updates->share_place = !apart;
    return (int64_t)negative >= 0 &&
           !(((first + (uint64_t)op->offset) | apart) & (updates->bytes - 1));
}

LANE_HELPER PtxSpace memory_at(const Op *op, uint64_t address) {
    return op->mode == PTX_GENERIC ? window_space_of(address) : op->mode;
}

// For lanes in several memories, or one at fault.
static bool update_each(Warp *warp, const Op *op, Updates *updates, const Operands *operands) {
    const uint64_t *bases = lanes(warp, op->slots[SLOT_ADDRESS]);
    Access access = {op->mode, ACCESS_WRITE, updates->bytes, updates->bytes};
    EACH_LANE (lane, warp->active) {
        uint64_t address = bases[lane] + (uint64_t)op->offset;
        PtxSpace memory = memory_at(op, address);
        if (memory != PTX_GLOBAL && memory != PTX_SHARED) {
            warp_fail(warp, op, lane, cudaErrorInvalidAddressSpace, ERROR_INVALID_ACCESS,
                      "an atomic operation on a local variable; it needs global or shared memory");
            return false;
        }
        if (!(updates->places[lane] = access_resolve(warp, op, lane, access, address)))
            return false;
        updates->lanes = 1U << lane;
        if (memory == PTX_SHARED)
            update_shared(updates, operands);
        else
            update_global(updates, operands);
    }
    return true;
}

LANE_HELPER void read_operand(const Warp *warp, Slot slot, size_t bytes,
                              uint64_t *restrict values) {
    if (bytes == 8)
        memcpy(values, lanes(warp, slot), LANES * sizeof *values);
    else
        EVERY_LANE (lane)
            values[lane] = read_lane(warp, slot, PTX_U32, lane);
}

// Leaves the old values in `olds`, unless `may_wait`. False if the launch has failed.
LANE_HELPER bool update_all(Warp *warp, const Op *op, uint64_t *olds, bool may_wait) {
    Updates updates;
    uint64_t seconds[LANES];
    updates.lanes = warp->active;
    updates.share_place = false;
    updates.bytes = ptx_type_bytes(op->source->types[0]);
    updates.form = op->data;
    updates.apply = apply_updates;
    Operands operands = {updates.firsts, op->slots[SLOT_SECOND] ? seconds : updates.firsts,
                         .bytes = updates.bytes};
    operands.olds = olds;
    read_operand(warp, op->slots[SLOT_FIRST], updates.bytes, updates.firsts);
    if (op->slots[SLOT_SECOND])
        read_operand(warp, op->slots[SLOT_SECOND], updates.bytes, seconds);

    uint64_t address =
        read_lane(warp, op->slots[SLOT_ADDRESS], PTX_U64, __builtin_ctz(warp->active)) +
        (uint64_t)op->offset;
    PtxSpace memory = memory_at(op, address);
    Region region;
    if (may_wait && memory == PTX_GLOBAL && backlog_open(warp->block, address, op->data, &region) &&
        locate(warp, op, window_of_region(memory, region), &updates)) {
        (adds_words(&updates) ? backlog_tally : backlog_hold)(warp->block->backlog, &updates);
        return true;
    }
    if ((memory != PTX_GLOBAL && memory != PTX_SHARED) ||
        !locate(warp, op, window_find(warp, op->mode, address), &updates))
        return update_each(warp, op, &updates, &operands);
    if (memory == PTX_SHARED)
        update_shared(&updates, &operands);
    else
        update_global(&updates, &operands);
    return true;
}

VECTORISED static void reduce(Warp *warp, const Op *op) {
    uint64_t olds[LANES];
    update_all(warp, op, olds, true);
}

VECTORISED static void fetch_and_update(Warp *warp, const Op *op) {
    uint64_t olds[LANES] = {0};
    if (!update_all(warp, op, olds, false))
        return;
    uint32_t narrow[LANES];
    EVERY_LANE (lane)
        narrow[lane] = (uint32_t)olds[lane];
    if (is_64_bit_type(op->source->types[0]))
        write64(warp, op->slots[SLOT_OLD], olds);
    else
        write32(warp, op->slots[SLOT_OLD], narrow);
    warp_note_polling(warp);
}

static const AtomicForm *form_of(const PtxInstruction *instruction) {
    if (ptx_vector_length(instruction) > 1 || ptx_has(instruction, "async") ||
        instruction->space > PTX_SHARED)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (forms[i].types >> instruction->types[0] & 1 && ptx_has(instruction, forms[i].operation))
            return &forms[i];
    return NULL;
}

// Every ordering and scope gets the strongest.
static bool decode_atomic(Decoder *decoder, const PtxInstruction *instruction) {
    const AtomicForm *form = form_of(instruction);
    if (!form)
        return false;
    PtxType type = instruction->types[0];
    size_t first = strcmp(instruction->opcode, "atom") == 0 ? 2 : 1;
    bool returns = first == 2 && !decoder_is_unread(decoder, decoder_operand(decoder, 0));
    Address address = decoder_address(decoder, first - 1, instruction->space);
    Op op = {returns ? fetch_and_update : reduce, .slots[SLOT_ADDRESS] = address.base,
             .mode = address.space, .offset = address.offset, .data = form};
    op.slots[SLOT_FIRST] = decoder_source_at(decoder, first, type);
    if (form->update == compare_and_swap)
        op.slots[SLOT_SECOND] = decoder_source_at(decoder, first + 1, type);
    if (returns)
        op.slots[SLOT_OLD] = decoder_target_at(decoder, 0, type);
    // An exchange is how a lock is released or a flag is raised.
    decoder->program->may_synchronise |=
        address.space != PTX_SHARED &&
        (returns || form->update == exchange || form->update == compare_and_swap);
    return decoder_emit(decoder, op);
}

static void fence(G_GNUC_UNUSED Warp *warp, G_GNUC_UNUSED const Op *op) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static bool decode_fence(Decoder *decoder, const PtxInstruction *instruction) {
    return ptx_has(instruction, "cta") || decoder_emit(decoder, (Op){.run = fence});
}

// The manual lets a sleep be as short as nothing.
static void give_way(Warp *warp, G_GNUC_UNUSED const Op *op) {
    warp_note_polling(warp);
}

static bool decode_sleep(Decoder *decoder, G_GNUC_UNUSED const PtxInstruction *instruction) {
    return decoder_emit(decoder, (Op){.run = give_way});
}

const InstructionRow atomic_instructions[] = {
    {"atom", decode_atomic}, {"red", decode_atomic},      {"membar", decode_fence},
    {"fence", decode_fence}, {"nanosleep", decode_sleep}, {0},
};
