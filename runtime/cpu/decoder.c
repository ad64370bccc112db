#include "runtime/cpu/decoding.h"

enum { SLOT_ALIGNMENT = 64 };

static const PtxOperand no_operand = {.kind = PTX_SINK};

static size_t lane_bytes(PtxType type) {
    return type == PTX_PRED ? 0 : MAX(ptx_type_bytes(type), 4);
}

static guint hash_preset(const void *data) {
    const Preset *preset = data;
    return g_int64_hash(&preset->bits) ^ g_direct_hash(preset->special);
}

static gboolean presets_agree(const void *left, const void *right) {
    const Preset *a = left, *b = right;
    return a->kind == b->kind && a->lane_bytes == b->lane_bytes && a->bits == b->bits &&
           a->bytes == b->bytes && a->special == b->special;
}

static Slot new_slot(Decoder *decoder, size_t bytes_per_lane) {
    size_t *end = &decoder->program->register_bytes;
    if (bytes_per_lane > 0) {
        *end += bytes_per_lane * LANES;
        return (Slot)(*end - bytes_per_lane * LANES);
    }
    if (decoder->predicates_end % SLOT_ALIGNMENT == 0) {
        decoder->predicates_end = (Slot)*end;
        *end += SLOT_ALIGNMENT;
    }
    decoder->predicates_end += sizeof(Mask);
    return decoder->predicates_end - (Slot)sizeof(Mask);
}

Decoder decoder_start(Program *program) {
    Decoder decoder = {.program = program,
                       .afterwards = g_array_new(FALSE, FALSE, sizeof(Op)),
                       .temporaries = g_array_new(FALSE, FALSE, sizeof(Slot)),
                       .presets = g_hash_table_new_full(hash_preset, presets_agree, g_free, NULL),
                       .preset_slots = g_hash_table_new(NULL, NULL)};
    new_slot(&decoder, sizeof(uint64_t)); // Slot 0 is no register, but handlers may read it.
    program->frame_pointer = new_slot(&decoder, sizeof(uint64_t));
    return decoder;
}

void decoder_finish(Decoder *decoder) {
    g_free(decoder->slots);
    g_free(decoder->writers);
    g_array_unref(decoder->afterwards);
    g_array_unref(decoder->temporaries);
    g_hash_table_unref(decoder->presets);
    g_hash_table_unref(decoder->preset_slots);
}

static void count_writers(Decoder *decoder, const PtxOperand *target) {
    if (target->kind == PTX_REGISTER)
        decoder->writers[target->index]++;
    for (size_t i = 0; target->kind != PTX_ADDRESS && i < target->item_count; i++)
        count_writers(decoder, &target->items[i]);
}

void decoder_start_routine(Decoder *decoder, Routine *routine) {
    const PtxFunction *function = routine->function;
    g_free(decoder->slots);
    g_free(decoder->writers);
    decoder->routine = routine;
    decoder->slots = g_new0(Slot, function->register_count + 1);
    decoder->writers = g_new0(unsigned, function->register_count + 1);
    for (size_t i = 0; i < function->instruction_count; i++)
        if (function->instructions[i].operand_count > 0)
            count_writers(decoder, &function->instructions[i].operands[0]);
}

static Slot refuse(Decoder *decoder) {
    decoder->is_malformed = true;
    return decoder->program->frame_pointer;
}

const PtxOperand *decoder_operand(Decoder *decoder, size_t index) {
    if (index < decoder->instruction->operand_count)
        return &decoder->instruction->operands[index];
    refuse(decoder);
    return &no_operand;
}

const PtxOperand *decoder_item(Decoder *decoder, const PtxOperand *list, size_t index) {
    if (index < list->item_count)
        return &list->items[index];
    refuse(decoder);
    return &no_operand;
}

bool decoder_emit(Decoder *decoder, Op op) {
    op.source = decoder->instruction;
    g_array_append_val(decoder->program->ops, op);
    return true;
}

const void *decoder_keep(Decoder *decoder, const void *data, size_t bytes) {
    void *copy = g_memdup2(data, bytes);
    g_ptr_array_add(decoder->program->kept, copy);
    return copy;
}

Slot decoder_temporary(Decoder *decoder, PtxType type) {
    (void)type;
    if (decoder->temporaries_used == decoder->temporaries->len) {
        Slot slot = new_slot(decoder, sizeof(uint64_t));
        g_array_append_val(decoder->temporaries, slot);
    }
    return g_array_index(decoder->temporaries, Slot, decoder->temporaries_used++);
}

Slot decoder_carry(Decoder *decoder) {
    if (!decoder->carry)
        decoder->carry = new_slot(decoder, 0);
    return decoder->carry;
}

static Slot preset_slot(Decoder *decoder, Preset preset) {
    const Preset *known = g_hash_table_lookup(decoder->presets, &preset);
    if (known)
        return known->slot;
    preset.slot = new_slot(decoder, preset.lane_bytes);
    g_hash_table_add(decoder->presets, g_memdup2(&preset, sizeof preset));
    g_hash_table_add(decoder->preset_slots, GUINT_TO_POINTER(preset.slot));
    bool is_by_block = preset.special && preset.special->variation == CHANGES_BY_BLOCK;
    g_array_append_val(is_by_block ? decoder->program->block_presets : decoder->program->presets,
                       preset);
    return preset.slot;
}

static uint64_t low_bits(size_t bytes) {
    return bytes >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * bytes) - 1;
}

Slot decoder_constant(Decoder *decoder, uint64_t bits, PtxType type) {
    if (lane_bytes(type) > sizeof bits)
        return refuse(decoder);
    bits = type == PTX_PRED ? (bits ? ALL_LANES : 0) : bits & low_bits(ptx_type_bytes(type));
    return preset_slot(decoder,
                       (Preset){PRESET_CONSTANT, .lane_bytes = lane_bytes(type), .bits = bits});
}

Slot decoder_parameter(Decoder *decoder, size_t offset, PtxType type) {
    size_t bytes = ptx_type_bytes(type), all = decoder->program->frames.parameter_bytes;
    if (bytes > sizeof(uint64_t) || bytes > all || offset > all - bytes)
        return 0;
    return preset_slot(decoder, (Preset){PRESET_PARAMETER, .lane_bytes = lane_bytes(type),
                                         .bits = offset, .bytes = bytes});
}

static PtxType register_type(const Decoder *decoder, const PtxOperand *operand) {
    return decoder->routine->function->registers[operand->index].type;
}

static Slot register_slot(Decoder *decoder, const PtxOperand *operand) {
    Slot *slot = &decoder->slots[operand->index];
    if (!*slot) {
        SavedRegister saved = {0, lane_bytes(register_type(decoder, operand))};
        *slot = saved.slot = new_slot(decoder, saved.bytes);
        g_array_append_val(decoder->routine->registers, saved);
    }
    return *slot;
}

static bool alias(Decoder *decoder, const PtxOperand *target, PtxType type, Slot slot) {
    if (target->kind != PTX_REGISTER || decoder->slots[target->index] || decoder->is_malformed ||
        decoder->writers[target->index] != 1 ||
        ptx_type_bytes(register_type(decoder, target)) != ptx_type_bytes(type) ||
        !g_hash_table_contains(decoder->preset_slots, GUINT_TO_POINTER(slot)))
        return false;
    decoder->slots[target->index] = slot;
    return true;
}

// `offset` keeps the low bits of the result. `mode` is the source's sign bit, or 0 if it has none.
#define RESIZE(name, From, To, write)                                                              \
    VECTORISED static void name(Warp *warp, const Op *op) {                                        \
        const From *from = lanes(warp, op->slots[1]);                                              \
        To sign = op->mode, kept = (To)op->offset, result[LANES];                                  \
        EVERY_LANE (lane)                                                                          \
            result[lane] = (((To)from[lane] ^ sign) - sign) & kept;                                \
        write(warp, op->slots[0], result);                                                         \
    }
RESIZE(resize_32_32, uint32_t, uint32_t, write32)
RESIZE(resize_32_64, uint32_t, uint64_t, write64)
RESIZE(resize_64_32, uint64_t, uint32_t, write32)
RESIZE(resize_64_64, uint64_t, uint64_t, write64)

Op decoder_resize(Slot to, PtxType to_type, Slot from, PtxType from_type) {
    static Handler *const handlers[2][2] = {{resize_32_32, resize_32_64},
                                            {resize_64_32, resize_64_64}};
    size_t from_bytes = ptx_type_bytes(from_type), to_bytes = ptx_type_bytes(to_type);
    bool extends_sign = ptx_type_is_signed(from_type) && from_bytes < to_bytes;
    return (Op){handlers[from_bytes == 8][to_bytes == 8],
                {to, from},
                .mode = extends_sign ? (uint32_t)(low_bits(from_bytes) / 2 + 1) : 0,
                .offset = (int64_t)low_bits(to_bytes)};
}

static void move_predicate(Warp *warp, const Op *op) {
    write_mask(warp, op->slots[0], read_mask(warp, op->slots[1]) ^ op->mode);
}

bool decoder_assign(Decoder *decoder, const PtxOperand *target, Slot slot, PtxType type) {
    if (alias(decoder, target, type, slot))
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
    PtxType declared = register_type(decoder, operand);
    if (!fits(declared, type) || (operand->negated && type != PTX_PRED))
        return refuse(decoder);
    Slot slot = register_slot(decoder, operand);
    if (!operand->negated && ptx_type_bytes(declared) == ptx_type_bytes(type))
        return slot;
    Slot copy = decoder_temporary(decoder, type);
    decoder_emit(decoder, operand->negated ? (Op){move_predicate, {copy, slot}, .mode = ALL_LANES}
                                           : decoder_resize(copy, type, slot, declared));
    return copy;
}

static uint64_t literal_bits(const PtxOperand *literal, PtxType type) {
    union {
        uint64_t bits;
        double value;
    } wide = {literal->bits};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)literal->bits};
    if (type != PTX_F32 && type != PTX_F64)
        return literal->bits;
    if (literal->kind == (type == PTX_F32 ? PTX_FLOAT32 : PTX_FLOAT64))
        return literal->bits;
    if (literal->kind != PTX_FLOAT64)
        wide.value = literal->kind == PTX_FLOAT32 ? narrow.value : (double)(int64_t)literal->bits;
    narrow.value = (float)wide.value;
    return type == PTX_F32 ? narrow.bits : wide.bits;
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
        return refuse(decoder);
    if (special->variation != CHANGES_WITH_TIME)
        return preset_slot(
            decoder, (Preset){PRESET_SPECIAL, .lane_bytes = lane_bytes(type), .special = special});
    Slot time = decoder_temporary(decoder, PTX_U64), result = decoder_temporary(decoder, type);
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

VECTORISED static void add_offset(Warp *warp, const Op *op) {
    const uint64_t *base = lanes(warp, op->slots[1]);
    uint64_t result[LANES];
    EVERY_LANE (lane)
        result[lane] = base[lane] + (uint64_t)op->offset;
    write64(warp, op->slots[0], result);
}

Slot decoder_add_offset(Decoder *decoder, Slot base, int64_t offset) {
    Slot sum = decoder_temporary(decoder, PTX_U64);
    decoder_emit(decoder, (Op){add_offset, {sum, base}, .offset = offset});
    return sum;
}

static Slot variable_source(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    Address address = variable_address(decoder, operand);
    if (!address.base)
        return decoder_constant(decoder, (uint64_t)address.offset, type);
    Slot wide = decoder_add_offset(decoder, address.base, address.offset);
    Slot result = decoder_temporary(decoder, type);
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
        return decoder_constant(decoder, literal_bits(operand, type), type);
    case PTX_SPECIAL:
        return special_source(decoder, operand, type);
    case PTX_VARIABLE:
        return variable_source(decoder, operand, type);
    case PTX_FUNCTION:
        return decoder_constant(decoder, program_function_address(operand->function), type);
    default:
        return refuse(decoder);
    }
}

Slot decoder_target(Decoder *decoder, const PtxOperand *operand, PtxType type) {
    if (operand->kind == PTX_SINK)
        return decoder_temporary(decoder, type);
    if (operand->kind != PTX_REGISTER || !fits(register_type(decoder, operand), type))
        return refuse(decoder);
    PtxType declared = register_type(decoder, operand);
    Slot slot = register_slot(decoder, operand);
    if (ptx_type_bytes(declared) == ptx_type_bytes(type) ||
        (lane_bytes(declared) == lane_bytes(type) && !ptx_type_is_signed(type)))
        return slot;
    Slot narrow = decoder_temporary(decoder, type);
    Op extension = decoder_resize(slot, declared, narrow, type);
    g_array_append_val(decoder->afterwards, extension);
    return narrow;
}

static Slot address_register(Decoder *decoder, const PtxOperand *base) {
    if (base->kind != PTX_REGISTER || ptx_type_bytes(register_type(decoder, base)) == 8)
        return decoder_source(decoder, base, PTX_U64);
    // Signed, since the instruction's offset may bring a wrapped address back into range.
    Slot narrow = decoder_source(decoder, base, PTX_S32),
         wide = decoder_temporary(decoder, PTX_U64);
    decoder_emit(decoder, decoder_resize(wide, PTX_U64, narrow, PTX_S32));
    return wide;
}

Address decoder_address(Decoder *decoder, const PtxOperand *operand, PtxSpace space) {
    if (operand->kind != PTX_ADDRESS || operand->item_count != 1)
        return (Address){refuse(decoder), 0, space};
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
