// The decoder's view of operands: the slot that holds each, and the Ops that fetch it, convert it
// or store it where a slot alone will not do.
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/integer_forms.h"

static const PtxOperand no_operand = {.kind = PTX_SINK};

const PtxOperand *decoder_operand(Decoder *decoder, size_t index) {
    if (index < decoder->instruction->operand_count)
        return &decoder->instruction->operands[index];
    decoder_refuse(decoder);
    return &no_operand;
}

const PtxOperand *decoder_item(Decoder *decoder, const PtxOperand *list, size_t index) {
    if (index < list->item_count)
        return &list->items[index];
    decoder_refuse(decoder);
    return &no_operand;
}

const PtxOperand *decoder_element(Decoder *decoder, const PtxOperand *vector, size_t index) {
    return vector->kind == PTX_LIST || index ? decoder_item(decoder, vector, index) : vector;
}

// `offset` keeps the low bits of the result. `mode` is the source's sign bit, or 0 if it has none.
#define RESIZE(name, From, To)                                                                     \
    VECTOR_HANDLER(name, To, From, From, From, (((To)a ^ op->mode) - op->mode) & (To)op->offset)
RESIZE(resize_32_32, u32, u32)
RESIZE(resize_32_64, u32, u64)
RESIZE(resize_64_32, u64, u32)
RESIZE(resize_64_64, u64, u64)

Op decoder_resize(Slot to, PtxType to_type, Slot from, PtxType from_type) {
    static Handler *const handlers[2][2] = {{resize_32_32, resize_32_64},
                                            {resize_64_32, resize_64_64}};
    size_t from_bytes = ptx_type_bytes(from_type), to_bytes = ptx_type_bytes(to_type);
    bool extends_sign = ptx_type_is_signed(from_type) && from_bytes < to_bytes;
    return (Op){handlers[from_bytes == 8][to_bytes == 8],
                {to, from},
                .mode = extends_sign ? (uint32_t)(low_bits(8 * from_bytes) / 2 + 1) : 0,
                .offset = (int64_t)low_bits(8 * to_bytes)};
}

MASK_HANDLER(move_predicate, a ^ op->mode)

bool decoder_assign(Decoder *decoder, const PtxOperand *target, Slot slot, PtxType type) {
    if (decoder_alias(decoder, target, type, slot))
        return true;
    Slot to = decoder_target(decoder, target, type);
    return decoder_emit(decoder, type == PTX_PRED ? (Op){.run = move_predicate, .slots = {to, slot}}
                                                  : decoder_resize(to, type, slot, type));
}

static bool fits(PtxType declared, PtxType type) {
    return (declared == PTX_PRED) == (type == PTX_PRED) && ptx_type_bytes(declared) <= 8 &&
           ptx_type_bytes(declared) >= ptx_type_bytes(type);
}

static Slot register_source(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    PtxType declared = decoder_register_type(decoder, operand);
    if (!fits(declared, type) || (operand->negated && type != PTX_PRED))
        return decoder_refuse(decoder);
    Slot slot = decoder_register(decoder, operand);
    if (!operand->negated && ptx_type_bytes(declared) == ptx_type_bytes(type))
        return slot;
    Slot copy = decoder_temporary(decoder);
    decoder_emit(decoder, operand->negated ? (Op){move_predicate, {copy, slot}, .mode = ALL_LANES}
                                           : decoder_resize(copy, type, slot, declared));
    return copy;
}

static void read_clock(Warp *warp, const Op *op) {
    const Special *clock = op->data;
    uint64_t time = clock->read(warp, 0, clock->detail), result[LANES];
    EVERY_LANE (lane)
        result[lane] = time;
    write64(warp, op->slots[0], result);
    warp_note_polling(warp);
}

static Slot special_source(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    const Special *special = specials_find(operand->name);
    if (!special || type == PTX_PRED || ptx_type_bytes(type) > 8)
        return decoder_refuse(decoder);
    if (special->variation != CHANGES_WITH_TIME)
        return decoder_special(decoder, special, type);
    Slot time = decoder_temporary(decoder), result = decoder_temporary(decoder);
    decoder_emit(decoder, (Op){read_clock, {time}, .data = special});
    decoder_emit(decoder, decoder_resize(result, type, time, PTX_U64));
    return result;
}

bool decoder_is_kernel_parameter(const Decoder *decoder, const PtxVariable *variable) {
    const PtxFunction *entry = decoder->program->entry;
    for (size_t i = 0; i < entry->parameter_count; i++)
        if (entry->parameters[i] == variable)
            return true;
    return false;
}

// Where a variable lies in its own space, or for a frame's parameter in local memory.
static Address variable_address(Decoder *decoder, const PtxOperand *operand) {
    const Program *program = decoder->program;
    const PtxVariable *variable = operand->variable;
    bool is_in_memory = variable->space == PTX_GLOBAL || variable->space == PTX_CONST;
    uint64_t place = is_in_memory ? program->addresses[variable->index]
                                  : program->frames.offsets[variable->index];
    bool is_in_frame =
        variable->space == PTX_LOCAL ||
        (variable->space == PTX_PARAM && !decoder_is_kernel_parameter(decoder, variable));
    bool moves = is_in_frame && !decoder->routine->function->is_entry;
    return (Address){moves ? program->frame_pointer : 0,
                     (int64_t)(place + (uint64_t)operand->offset),
                     is_in_frame ? PTX_LOCAL : variable->space};
}

VECTOR_HANDLER(add_offset, u64, u64, u64, u64, a + (u64)op->offset)

Slot decoder_add_offset(Decoder *decoder, Slot base, int64_t offset) {
    Slot sum = decoder_temporary(decoder);
    decoder_emit(decoder, (Op){add_offset, {sum, base}, .offset = offset});
    return sum;
}

static Slot variable_source(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    Address address = variable_address(decoder, operand);
    if (!address.base)
        return decoder_constant(decoder, (uint64_t)address.offset, type);
    Slot wide = decoder_add_offset(decoder, address.base, address.offset);
    Slot result = decoder_temporary(decoder);
    decoder_emit(decoder, decoder_resize(result, type, wide, PTX_U64));
    return result;
}

Slot decoder_source(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    switch (operand->kind) {
    case PTX_REGISTER:
        return register_source(decoder, operand, type);
    case PTX_INTEGER:
    case PTX_FLOAT32:
    case PTX_FLOAT64:
        return decoder_constant(decoder, ptx_literal_bits(*operand, type), type);
    case PTX_SPECIAL:
        return special_source(decoder, operand, type);
    case PTX_VARIABLE:
        return variable_source(decoder, operand, type);
    case PTX_FUNCTION:
        return decoder_constant(decoder, frames_function_address(operand->function), type);
    default:
        return decoder_refuse(decoder);
    }
}

Slot decoder_target(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    if (operand->kind == PTX_SINK)
        return decoder_temporary(decoder);
    if (operand->kind != PTX_REGISTER || !fits(decoder_register_type(decoder, operand), type))
        return decoder_refuse(decoder);
    PtxType declared = decoder_register_type(decoder, operand);
    Slot slot = decoder_register(decoder, operand);
    if (ptx_type_bytes(declared) == ptx_type_bytes(type) ||
        (lane_bytes(declared) == lane_bytes(type) && !ptx_type_is_signed(type)))
        return slot;
    Slot narrow = decoder_temporary(decoder);
    Op extension = decoder_resize(slot, declared, narrow, type);
    g_array_append_val(decoder->afterwards, extension);
    return narrow;
}

Slot decoder_source_at(Decoder *decoder, size_t index, PtxType type) {
    return decoder_source(decoder, decoder_operand(decoder, index), type);
}

Slot decoder_target_at(Decoder *decoder, size_t index, PtxType type) {
    return decoder_target(decoder, decoder_operand(decoder, index), type);
}

static Slot address_register(Decoder *decoder, const PtxOperand *base) {
    if (base->kind != PTX_REGISTER || ptx_type_bytes(decoder_register_type(decoder, base)) == 8)
        return decoder_source(decoder, base, PTX_U64);
    // Signed, since the instruction's offset may bring a wrapped address back into range.
    Slot narrow = decoder_source(decoder, base, PTX_S32), wide = decoder_temporary(decoder);
    decoder_emit(decoder, decoder_resize(wide, PTX_U64, narrow, PTX_S32));
    return wide;
}

Address decoder_address(Decoder *decoder, size_t index, PtxSpace space) {
    const PtxOperand *operand = decoder_operand(decoder, index);
    if (operand->kind != PTX_ADDRESS || operand->item_count != 1)
        return (Address){decoder_refuse(decoder), 0, space};
    const PtxOperand *base = &operand->items[0];
    if (base->kind != PTX_VARIABLE) {
        bool is_in_frame = space == PTX_PARAM && !decoder->routine->function->is_entry;
        return (Address){address_register(decoder, base), operand->offset,
                         is_in_frame ? PTX_LOCAL : space};
    }
    Address address = variable_address(decoder, base);
    address.base = address.base ? address.base : decoder_constant(decoder, 0, PTX_U64);
    address.offset += operand->offset;
    return address;
}

static PtxType operand_type(char letter, PtxType type) {
    if (letter == 'W')
        return ptx_type_bytes(type) == sizeof(uint16_t) ? PTX_B32 : PTX_B64;
    return letter == 'U' ? PTX_U32 : type;
}

bool decoder_emit_form(Decoder *decoder, Op op, const char *operands, PtxType type) {
    for (size_t i = 1; operands[i]; i++)
        op.slots[i] = decoder_source_at(decoder, i, operand_type(operands[i], type));
    op.slots[0] = decoder_target_at(decoder, 0, operand_type(operands[0], type));
    return decoder_emit(decoder, op);
}
