// mov, with its packing and unpacking, and selp.
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/integer_forms.h"

// `mode` is how many parts the whole has, and `offset` the bits in each.
#define PACKING(bits, write)                                                                       \
    VECTORISED static void pack_##bits(Warp *warp, const Op *op) {                                 \
        uint##bits##_t whole[LANES] = {0};                                                         \
        for (uint32_t part = 0; part < op->mode; part++) {                                         \
            const uint32_t *from = lanes(warp, op->slots[1 + part]);                               \
            EVERY_LANE (lane)                                                                      \
                whole[lane] |= (uint##bits##_t)from[lane] << part * op->offset;                    \
        }                                                                                          \
        write(warp, op->slots[0], whole);                                                          \
    }                                                                                              \
    VECTORISED static void unpack_##bits(Warp *warp, const Op *op) {                               \
        const uint##bits##_t *whole = lanes(warp, op->slots[0]);                                   \
        for (uint32_t part = 0; part < op->mode; part++) {                                         \
            uint32_t values[LANES];                                                                \
            EVERY_LANE (lane)                                                                      \
                values[lane] = (uint32_t)(whole[lane] >> part * op->offset) &                      \
                               UINT32_MAX >> (32 - op->offset);                                    \
            write32(warp, op->slots[1 + part], values);                                            \
        }                                                                                          \
    }
PACKING(32, write32)
PACKING(64, write64)

VECTOR_HANDLER(join_words, u64, u32, u32, u32, (u64)b << 32 | a)
VECTOR_HANDLER(take_word, u32, u64, u64, u64, a >> op->mode)

// Arithmetic on doubles is full of these, and an Op with one result can become native code.
static bool emit_words(Decoder *decoder, const Slot *slots, bool packs) {
    if (packs)
        return decoder_emit(decoder,
                            (Op){.run = join_words, .slots = {slots[0], slots[1], slots[2]}});
    return decoder_emit(decoder, (Op){take_word, {slots[1], slots[0]}, .mode = 0}) &&
           decoder_emit(decoder, (Op){take_word, {slots[2], slots[0]}, .mode = 32});
}

static bool emit_packing(Decoder *decoder, PtxType type, bool packs) {
    static const PtxType part_types[] = {[1] = PTX_B8, [2] = PTX_B16, [4] = PTX_B32};
    static Handler *const handlers[2][2] = {{unpack_32, unpack_64}, {pack_32, pack_64}};
    const PtxOperand *parts = decoder_operand(decoder, packs),
                     *whole = decoder_operand(decoder, !packs);
    size_t count = parts->item_count, bytes = ptx_type_bytes(type);
    if ((count != 2 && count != 4) || bytes < count || bytes > 8)
        return false;
    Op op = {handlers[packs][bytes == 8], .mode = (uint32_t)count,
             .offset = (int64_t)(8 * bytes / count)};
    op.slots[0] = (packs ? decoder_target : decoder_source)(decoder, whole, type);
    for (size_t i = 0; i < count; i++)
        op.slots[1 + i] = (packs ? decoder_source : decoder_target)(decoder, &parts->items[i],
                                                                    part_types[bytes / count]);
    return bytes == 8 && count == 2 ? emit_words(decoder, op.slots, packs)
                                    : decoder_emit(decoder, op);
}

static const PtxOperand *unwrap(const PtxOperand *operand) {
    return operand->kind == PTX_LIST && operand->item_count == 1 ? operand->items : operand;
}

static bool decode_mov(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    const PtxOperand *to = unwrap(decoder_operand(decoder, 0)),
                     *from = unwrap(decoder_operand(decoder, 1));
    if (type == PTX_NO_TYPE || ptx_vector_length(instruction) > 1)
        return false;
    if (to->kind == PTX_LIST || from->kind == PTX_LIST)
        return emit_packing(decoder, type, from->kind == PTX_LIST);
    return decoder_assign(decoder, to, decoder_source(decoder, from, type), type);
}

#define SELECT(bits, write)                                                                        \
    VECTORISED static void select_##bits(Warp *warp, const Op *op) {                               \
        const u##bits *a = lanes(warp, op->slots[1]), *b = lanes(warp, op->slots[2]);              \
        u##bits condition = read_mask(warp, op->slots[3]), result[LANES];                          \
        for (u##bits lane = 0; lane < LANES; lane++)                                               \
            result[lane] = b[lane] ^ ((a[lane] ^ b[lane]) & -(condition >> lane & 1));             \
        write(warp, op->slots[0], result);                                                         \
    }                                                                                              \
    MEANING(select_##bits, u##bits, u##bits, u##bits, bool, "choose" #bits "(c, a, b)")
SELECT(32, write32)
SELECT(64, write64)

static bool decode_selp(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    Op op = {.run = ptx_type_bytes(type) == 8 ? select_64 : select_32};
    op.slots[0] = decoder_target_at(decoder, 0, type);
    for (size_t i = 1; i <= 3; i++)
        op.slots[i] = decoder_source_at(decoder, i, i < 3 ? type : PTX_PRED);
    return ptx_type_bytes(type) > 0 && decoder_emit(decoder, op);
}

const InstructionRow move_instructions[] = {{"mov", decode_mov}, {"selp", decode_selp}, {0}};
