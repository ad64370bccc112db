// ld, ldu and st, and the conversions between generic addresses and those of a space.
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/meaning.h"
#include "runtime/cpu/interpreter/transfer.h"
#include "runtime/cpu/interpreter/window.h"

// Where each lane's bytes are, as offsets from `bytes`. An idle lane has a safe one.
typedef struct {
    char *bytes;
    LanePattern pattern;
    uint64_t offsets[LANES];
} Places;

// Lanes in several memories, or one at fault.
static bool find_each_place(Warp *warp, const Op *op, Access access, Places *places) {
    const uint64_t *base = lanes(warp, op->slots[BASE_SLOT]);
    places->bytes = NULL;
    places->pattern = SCATTERED;
    memset(places->offsets, 0, sizeof places->offsets);
    EACH_LANE (lane, warp->active) {
        char *bytes = access_resolve(warp, op, lane, access, base[lane] + (uint64_t)op->offset);
        if (!bytes)
            return false;
        places->bytes = places->bytes ? places->bytes : bytes;
        places->offsets[lane] = (uintptr_t)bytes - (uintptr_t)places->bytes;
    }
    return places->bytes != NULL;
}

// Nearly always the whole warp is inside one window, which a few vector operations confirm.
LANE_HELPER bool find_places(Warp *warp, const Op *op, AccessKind kind, size_t element_bytes,
                             Places *places) {
    Transfer transfer = {op->mode};
    uint64_t bytes = element_bytes * transfer.count, active = warp->active;
    const uint64_t *base = lanes(warp, op->slots[BASE_SLOT]);
    uint64_t address = base[__builtin_ctzll(active)] + (uint64_t)op->offset;
    Window window = window_find(warp, transfer.space, address);
    uint64_t shift = (uint64_t)op->offset - window.begin, first = address - window.begin;
    uint64_t *offsets = places->offsets;
    if (transfer.polls)
        warp_note_polling(warp);
    if (active == ALL_LANES)
        EVERY_LANE (lane)
            offsets[lane] = base[lane] + shift;
    else
        for (uint64_t lane = 0; lane < LANES; lane++)
            offsets[lane] = first + ((base[lane] + shift - first) & -(active >> lane & 1));

    uint64_t last = window.size - bytes, negative = 0, apart = 0, uneven = 0;
    for (uint64_t lane = 0; lane < LANES; lane++) {
        negative |= offsets[lane] | (last - offsets[lane]);
        apart |= offsets[lane] ^ first;
        uneven |= offsets[lane] ^ (first + (lane << __builtin_ctzll(bytes)));
    }
    uint64_t misaligned = (address | apart) & (bytes - 1);
    if ((int64_t)negative < 0 || misaligned || !window.bytes)
        return find_each_place(warp, op, (Access){transfer.space, kind, bytes, bytes}, places);
    places->bytes = window.bytes;
    places->pattern = window.lane_stride ? SCATTERED
                      : !uneven          ? CONSECUTIVE
                      : !apart           ? SAME
                                         : SCATTERED;
    if (window.lane_stride)
        for (uint64_t lane = 0; lane < LANES; lane++)
            offsets[lane] += lane * window.lane_stride;
    return true;
}

#define AT(Element, places, lane) ((Element *)((uintptr_t)(places).bytes + (places).offsets[lane]))

// A vector is moved whole for each lane, and its parts are sorted in the processor's vectors.
#define VECTOR_TRANSFERS(bits, Lane, write, count)                                                 \
    VECTORISED static void load_##bits##x##count(Warp *warp, const Op *op) {                       \
        Places places;                                                                             \
        if (!find_places(warp, op, ACCESS_READ, (bits) / 8, &places))                              \
            return;                                                                                \
        uint##bits##_t vectors[LANES][count];                                                      \
        Lane parts[count][LANES];                                                                  \
        if (places.pattern == CONSECUTIVE)                                                         \
            memcpy(vectors, AT(char, places, 0), sizeof vectors);                                  \
        else                                                                                       \
            EVERY_LANE (lane)                                                                      \
                memcpy(vectors[lane], AT(char, places, lane), sizeof *vectors);                    \
        EVERY_LANE (lane)                                                                          \
            for (int part = 0; part < (count); part++)                                             \
                parts[part][lane] = vectors[lane][part];                                           \
        for (int part = 0; part < (count); part++)                                                 \
            write(warp, op->slots[part], parts[part]);                                             \
    }                                                                                              \
    VECTORISED static void store_##bits##x##count(Warp *warp, const Op *op) {                      \
        Places places;                                                                             \
        if (!find_places(warp, op, ACCESS_WRITE, (bits) / 8, &places))                             \
            return;                                                                                \
        uint##bits##_t vectors[LANES][count];                                                      \
        const Lane *parts[count];                                                                  \
        for (int part = 0; part < (count); part++)                                                 \
            parts[part] = lanes(warp, op->slots[part]);                                            \
        EVERY_LANE (lane)                                                                          \
            for (int part = 0; part < (count); part++)                                             \
                vectors[lane][part] = (uint##bits##_t)parts[part][lane];                           \
        if (places.pattern == CONSECUTIVE && warp->active == ALL_LANES)                            \
            memcpy(AT(char, places, 0), vectors, sizeof vectors);                                  \
        else                                                                                       \
            EACH_LANE (lane, warp->active)                                                         \
                memcpy(AT(char, places, lane), vectors[lane], sizeof *vectors);                    \
    }

#define TRANSFERS(bits, Lane, write)                                                               \
    VECTORISED static void load_##bits(Warp *warp, const Op *op) {                                 \
        Places places;                                                                             \
        if (!find_places(warp, op, ACCESS_READ, (bits) / 8, &places))                              \
            return;                                                                                \
        const uint##bits##_t *first = AT(uint##bits##_t, places, 0);                               \
        Lane values[LANES];                                                                        \
        if (places.pattern == CONSECUTIVE)                                                         \
            EVERY_LANE (lane)                                                                      \
                values[lane] = first[lane];                                                        \
        else if (places.pattern == SAME)                                                           \
            EVERY_LANE (lane)                                                                      \
                values[lane] = *first;                                                             \
        else                                                                                       \
            EVERY_LANE (lane)                                                                      \
                values[lane] = *AT(uint##bits##_t, places, lane);                                  \
        write(warp, op->slots[0], values);                                                         \
    }                                                                                              \
    VECTORISED static void store_##bits(Warp *warp, const Op *op) {                                \
        Places places;                                                                             \
        if (!find_places(warp, op, ACCESS_WRITE, (bits) / 8, &places))                             \
            return;                                                                                \
        const Lane *restrict values = lanes(warp, op->slots[0]);                                   \
        uint##bits##_t *restrict first = AT(uint##bits##_t, places, 0);                            \
        if (places.pattern == CONSECUTIVE && warp->active == ALL_LANES)                            \
            EVERY_LANE (lane)                                                                      \
                first[lane] = (uint##bits##_t)values[lane];                                        \
        else                                                                                       \
            EACH_LANE (lane, warp->active)                                                         \
                *AT(uint##bits##_t, places, lane) = (uint##bits##_t)values[lane];                  \
    }                                                                                              \
    MEANING_OF_KIND(load_##bits, MEANS_LOAD, "", MEANING_TYPE(uint##bits##_t))                     \
    MEANING_OF_KIND(store_##bits, MEANS_STORE, "", MEANING_TYPE(uint##bits##_t))                   \
    VECTOR_TRANSFERS(bits, Lane, write, 2)                                                         \
    VECTOR_TRANSFERS(bits, Lane, write, 4)
TRANSFERS(8, uint32_t, write32)
TRANSFERS(16, uint32_t, write32)
TRANSFERS(32, uint32_t, write32)
TRANSFERS(64, uint64_t, write64)
// By a vector's length and the kind of access.
#define HANDLERS(bits)                                                                             \
    {                                                                                              \
        [1] = {load_##bits, store_##bits}, [2] = {load_##bits##x2, store_##bits##x2}, [4] = {      \
            load_##bits##x4,                                                                       \
            store_##bits##x4                                                                       \
        }                                                                                          \
    }

static const PtxOperand *part_of(Decoder *decoder, const PtxOperand *value, size_t part) {
    return value->kind == PTX_LIST ? decoder_item(decoder, value, part) : value;
}

static bool emit_transfer(Decoder *decoder, const PtxInstruction *instruction, AccessKind kind) {
    static Handler *const handlers[][LONGEST_VECTOR + 1][2] = {
        [1] = HANDLERS(8), [2] = HANDLERS(16), [4] = HANDLERS(32), [8] = HANDLERS(64)};
    static const char *const fresh[] = {"volatile", "relaxed", "acquire", "cv", "cg", NULL};
    PtxType type = instruction->types[0];
    size_t bytes = ptx_type_bytes(type), count = ptx_vector_length(instruction);
    if (bytes == 0 || bytes > 8 || count > LONGEST_VECTOR || ptx_has(instruction, "async"))
        return false;
    Address address = decoder_address(decoder, kind == ACCESS_READ, instruction->space);
    const PtxOperand *value = decoder_operand(decoder, kind == ACCESS_WRITE);
    Transfer transfer = {.space = (uint8_t)address.space,
                         .count = (uint8_t)count,
                         .polls = kind == ACCESS_READ && ptx_choice(instruction, fresh) >= 0};
    Op op = {handlers[bytes][count][kind],
             {[BASE_SLOT] = address.base},
             .mode = transfer.bits,
             .offset = address.offset};
    for (size_t part = 0; part < count; part++)
        op.slots[part] = (kind == ACCESS_READ ? decoder_target : decoder_source)(
            decoder, part_of(decoder, value, part), type);
    return decoder_emit(decoder, op);
}

// A kernel's parameter is the same for the whole launch, so it needs no load.
static bool decode_parameter_load(Decoder *decoder, const PtxInstruction *instruction) {
    const PtxOperand *address = decoder_operand(decoder, 1), *value = decoder_operand(decoder, 0);
    const PtxOperand *base = decoder_item(decoder, address, 0);
    if (base->kind != PTX_VARIABLE || !decoder_is_kernel_parameter(decoder, base->variable))
        return false;
    PtxType type = instruction->types[0];
    size_t offset = (size_t)decoder_address(decoder, 1, PTX_PARAM).offset;
    if (!decoder_parameter(
            decoder, offset + (ptx_vector_length(instruction) - 1) * ptx_type_bytes(type), type) ||
        !decoder_parameter(decoder, offset, type))
        return false;
    for (size_t part = 0; part < ptx_vector_length(instruction); part++)
        decoder_assign(decoder, part_of(decoder, value, part),
                       decoder_parameter(decoder, offset + part * ptx_type_bytes(type), type),
                       type);
    return true;
}

static bool decode_load(Decoder *decoder, const PtxInstruction *instruction) {
    return emit_transfer(decoder, instruction, ACCESS_READ);
}

static bool decode_store(Decoder *decoder, const PtxInstruction *instruction) {
    return emit_transfer(decoder, instruction, ACCESS_WRITE);
}

static bool decode_cvta(Decoder *decoder, const PtxInstruction *instruction) {
    static const uint64_t windows[] = {
        [PTX_SHARED] = SHARED_WINDOW, [PTX_LOCAL] = LOCAL_WINDOW, [PTX_PARAM] = PARAM_WINDOW};
    if (instruction->types[0] != PTX_U64)
        return false;
    int64_t window = (int64_t)windows[instruction->space];
    Slot address = decoder_source_at(decoder, 1, PTX_U64);
    if (window)
        address =
            decoder_add_offset(decoder, address, ptx_has(instruction, "to") ? -window : window);
    return decoder_assign(decoder, decoder_operand(decoder, 0), address, PTX_U64);
}

static void is_in_space(Warp *warp, const Op *op) {
    const uint64_t *addresses = lanes(warp, op->slots[1]);
    Mask result = 0;
    EVERY_LANE (lane)
        result |= (Mask)(window_space_of(addresses[lane]) == op->mode) << lane;
    write_mask(warp, op->slots[0], result);
}

// Constant memory is global memory here, so `isspacep.const` could not be answered.
static bool decode_isspacep(Decoder *decoder, const PtxInstruction *instruction) {
    return instruction->space != PTX_CONST &&
           decoder_emit(decoder, (Op){is_in_space,
                                      {decoder_target_at(decoder, 0, PTX_PRED),
                                       decoder_source_at(decoder, 1, PTX_U64)},
                                      .mode = instruction->space});
}

const InstructionRow memory_instructions[] = {
    {"ld", decode_parameter_load},
    {"ld", decode_load},
    {"ldu", decode_load},
    {"st", decode_store},
    {"cvta", decode_cvta},
    {"isspacep", decode_isspacep},
    {0},
};
