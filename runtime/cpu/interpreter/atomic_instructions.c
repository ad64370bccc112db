// `atom` and `red`, and the instructions that order memory or give way to other threads.
#include <math.h>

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
    {"add", UNSIGNED | TYPE(S32) | TYPE(S64), add_integer, NULL},
    {"add", TYPE(F16), add_f16, NULL},
    {"add", TYPE(BF16), add_bf16, NULL},
    {"add", TYPE(F16X2), add_f16x2, NULL},
    {"add", TYPE(BF16X2), add_bf16x2, NULL},
    {"add", TYPE(F32), add_f32, add_f32_flushing},
    {"add", TYPE(F64), add_f64, add_f64_keeping_nan},
};

// One instruction on its way through the lanes.
typedef struct {
    size_t bytes;
    uint64_t firsts[LANES], seconds[LANES], olds[LANES];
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

static uint64_t apply_in_turn(Operands *operands, Update *update, Mask run, uint64_t value) {
    uint64_t kept_bits = UINT64_MAX >> (64 - 8 * operands->bytes);
    EACH_LANE (lane, run) {
        operands->olds[lane] = value;
        value = update(value, operands->firsts[lane], operands->seconds[lane]) & kept_bits;
    }
    return value;
}

// The lanes of `run` share an address, so one atomic step of the host serves them all.
static bool update_place(Warp *warp, const Op *op, Operands *operands, Mask run, uint64_t address) {
    const AtomicForm *form = op->data;
    PtxSpace space = op->mode;
    unsigned lane = (unsigned)__builtin_ctz(run);
    size_t bytes = operands->bytes;
    PtxSpace memory = space == PTX_GENERIC ? window_space_of(address) : space;
    if (memory != PTX_GLOBAL && memory != PTX_SHARED) {
        warp_fail(warp, op, lane, cudaErrorInvalidAddressSpace, ERROR_INVALID_ACCESS,
                  "an atomic operation on a local variable; it needs global or shared memory");
        return false;
    }
    char *place =
        access_resolve(warp, op, lane, (Access){space, ACCESS_WRITE, bytes, bytes}, address);
    if (!place)
        return false;
    if (memory == PTX_SHARED) {
        // A block is on one core at a time.
        store(place, bytes, apply_in_turn(operands, form->update, run, load(place, bytes)));
        return true;
    }
    Update *update = form->global_update ? form->global_update : form->update;
    uint64_t old;
    do
        old = load(place, bytes);
    while (!replace(place, bytes, old, apply_in_turn(operands, update, run, old)));
    return true;
}

// Does the lanes that lie in the same shared memory as the first, up to any that does not. Returns
// those that are left.
LANE_HELPER Mask update_shared(Warp *warp, const Op *op, Operands *operands, size_t bytes) {
    const uint64_t *bases = lanes(warp, op->slots[SLOT_ADDRESS]);
    uint64_t first = bases[__builtin_ctz(warp->active)] + (uint64_t)op->offset;
    if ((op->mode == PTX_GENERIC ? window_space_of(first) : op->mode) != PTX_SHARED)
        return warp->active;
    Window window = window_find(warp, op->mode, first);
    uint64_t shift = (uint64_t)op->offset - window.begin, end = window.size - window.size % bytes;
    Update *update = ((const AtomicForm *)op->data)->update;
    EACH_LANE (lane, warp->active) {
        uint64_t offset = bases[lane] + shift;
        if (offset >= end || offset % bytes)
            return warp->active >> lane << lane;
        uint64_t old = operands->olds[lane] = load(window.bytes + offset, bytes);
        uint64_t b = operands->firsts[lane], c = operands->seconds[lane];
        // Nearly all are additions, which a direct call lets the compiler inline.
        store(window.bytes + offset, bytes,
              update == add_integer ? add_integer(old, b, c) : update(old, b, c));
    }
    return 0;
}

VECTORISED static bool update_all(Warp *warp, const Op *op, Operands *operands) {
    operands->bytes = ptx_type_bytes(op->source->types[0]);
    PtxType width = operands->bytes == 8 ? PTX_U64 : PTX_U32;
    EVERY_LANE (lane) {
        operands->firsts[lane] = read_lane(warp, op->slots[SLOT_FIRST], width, lane);
        operands->seconds[lane] = read_lane(warp, op->slots[SLOT_SECOND], width, lane);
        operands->olds[lane] = 0;
    }
    const uint64_t *bases = lanes(warp, op->slots[SLOT_ADDRESS]);
    Mask left = operands->bytes == 4 ? update_shared(warp, op, operands, 4) : warp->active;
    for (Mask run; left; left &= ~run) {
        uint64_t base = bases[__builtin_ctz(left)];
        run = 0;
        EACH_LANE (lane, left) {
            if (bases[lane] != base)
                break;
            run |= 1U << lane;
        }
        if (!update_place(warp, op, operands, run, base + (uint64_t)op->offset))
            return false;
    }
    return true;
}

static void reduce(Warp *warp, const Op *op) {
    Operands operands;
    update_all(warp, op, &operands);
}

VECTORISED static void fetch_and_update(Warp *warp, const Op *op) {
    Operands operands;
    if (!update_all(warp, op, &operands))
        return;
    uint32_t narrow[LANES];
    EVERY_LANE (lane)
        narrow[lane] = (uint32_t)operands.olds[lane];
    if (operands.bytes == 8)
        write64(warp, op->slots[SLOT_OLD], operands.olds);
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
    op.slots[SLOT_FIRST] = op.slots[SLOT_SECOND] = decoder_source_at(decoder, first, type);
    if (form->update == compare_and_swap)
        op.slots[SLOT_SECOND] = decoder_source_at(decoder, first + 1, type);
    if (returns)
        op.slots[SLOT_OLD] = decoder_target_at(decoder, 0, type);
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
