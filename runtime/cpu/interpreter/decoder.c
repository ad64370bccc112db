// The decoder's state, and the slots of the register file that it gives out.
#include "runtime/cpu/interpreter/decoding.h"

enum { SLOT_ALIGNMENT = 64 };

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
    g_free(decoder->uses);
    g_array_unref(decoder->afterwards);
    g_array_unref(decoder->temporaries);
    g_hash_table_unref(decoder->presets);
    g_hash_table_unref(decoder->preset_slots);
}

static void count_uses(Decoder *decoder, const PtxOperand *operand, bool is_target) {
    if (operand->kind == PTX_REGISTER) {
        decoder->uses[operand->index]++;
        decoder->writers[operand->index] += is_target;
    }
    for (size_t i = 0; i < operand->item_count; i++)
        count_uses(decoder, &operand->items[i], is_target && operand->kind != PTX_ADDRESS);
}

void decoder_start_routine(Decoder *decoder, Routine *routine) {
    const PtxFunction *function = routine->function;
    g_free(decoder->slots);
    g_free(decoder->writers);
    g_free(decoder->uses);
    decoder->routine = routine;
    decoder->slots = g_new0(Slot, function->register_count + 1);
    decoder->writers = g_new0(unsigned, function->register_count + 1);
    decoder->uses = g_new0(unsigned, function->register_count + 1);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        if (instruction->guard)
            count_uses(decoder, instruction->guard, false);
        for (size_t j = 0; j < instruction->operand_count; j++)
            count_uses(decoder, &instruction->operands[j], j == 0);
    }
}

bool decoder_is_unread(const Decoder *decoder, const PtxOperand *target) {
    return !decoder->tap && target->kind == PTX_REGISTER && decoder->uses[target->index] == 1;
}

Slot decoder_refuse(Decoder *decoder) {
    decoder->is_malformed = true;
    return decoder->program->frame_pointer;
}

bool decoder_emit(Decoder *decoder, Op op) {
    op.source = decoder->instruction;
    op.role = MAX(op.role, decoder->role);
    g_array_append_val(decoder->program->ops, op);
    return true;
}

const void *decoder_keep(Decoder *decoder, const void *data, size_t bytes) {
    void *copy = g_memdup2(data, bytes);
    g_ptr_array_add(decoder->program->kept, copy);
    return copy;
}

Slot decoder_temporary(Decoder *decoder) {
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

Slot decoder_constant(Decoder *decoder, uint64_t bits, PtxType type) {
    if (lane_bytes(type) > sizeof bits)
        return decoder_refuse(decoder);
    bits = type == PTX_PRED ? (bits ? ALL_LANES : 0) : bits & low_bits(8 * ptx_type_bytes(type));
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

PtxType decoder_register_type(const Decoder *decoder, const PtxOperand *operand) {
    return decoder->routine->function->registers[operand->index].type;
}

Slot decoder_register(Decoder *decoder, const PtxOperand *operand) {
    Slot *slot = &decoder->slots[operand->index];
    if (!*slot) {
        SavedRegister saved = {0, lane_bytes(decoder_register_type(decoder, operand))};
        *slot = saved.slot = new_slot(decoder, saved.bytes);
        g_array_append_val(decoder->routine->registers, saved);
    }
    Mention mention = {decoder->instruction, *slot};
    g_array_append_val(decoder->program->mentions, mention);
    return *slot;
}

Slot decoder_special(Decoder *decoder, const Special *special, PtxType type) {
    return preset_slot(
        decoder, (Preset){PRESET_SPECIAL, .lane_bytes = lane_bytes(type), .special = special});
}

bool decoder_alias(Decoder *decoder, const PtxOperand *target, PtxType type, Slot slot) {
    if (target->kind != PTX_REGISTER || decoder->slots[target->index] || decoder->is_malformed ||
        decoder->writers[target->index] != 1 ||
        ptx_type_bytes(decoder_register_type(decoder, target)) != ptx_type_bytes(type) ||
        !g_hash_table_contains(decoder->preset_slots, GUINT_TO_POINTER(slot)))
        return false;
    decoder->slots[target->index] = slot;
    return true;
}
