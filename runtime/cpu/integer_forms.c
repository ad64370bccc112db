#include "runtime/cpu/integer_forms.h"

static bool has_word(const char *spelling, const char *word) {
    size_t length = strlen(word);
    for (const char *dot = strchr(spelling, '.'); dot; dot = strchr(dot + 1, '.'))
        if (strcspn(dot + 1, ".") == length && strncmp(dot + 1, word, length) == 0)
            return true;
    return false;
}

static bool is_spelled(const PtxInstruction *instruction, const char *spelling) {
    size_t length = strcspn(spelling, ".");
    if (strncmp(instruction->opcode, spelling, length) != 0 || instruction->opcode[length])
        return false;
    int unmatched = 0;
    for (const char *at = spelling; *at; at++)
        unmatched += *at == '.';
    for (const char *const *word = instruction->modifiers; *word; word++) {
        if (has_word(spelling, *word))
            unmatched--;
        else if (strcmp(*word, ptx_type_name(instruction->types[0])) != 0)
            return false;
    }
    return unmatched == 0;
}

static PtxType operand_type(char letter, PtxType type) {
    if (letter == 'W')
        return ptx_type_bytes(type) == sizeof(u16) ? PTX_B32 : PTX_B64;
    return letter == 'U' ? PTX_U32 : type;
}

bool integer_forms_emit(Decoder *decoder, Op op, const char *operands, PtxType type) {
    for (size_t i = 1; operands[i]; i++)
        op.slots[i] =
            decoder_source(decoder, decoder_operand(decoder, i), operand_type(operands[i], type));
    op.slots[0] =
        decoder_target(decoder, decoder_operand(decoder, 0), operand_type(operands[0], type));
    return decoder_emit(decoder, op);
}

bool integer_forms_decode(Decoder *decoder, const PtxInstruction *instruction,
                          const IntegerForm *forms, size_t count) {
    PtxType type = instruction->types[0];
    if (type >= G_N_ELEMENTS(forms->run))
        return false;
    for (const IntegerForm *form = forms; form < forms + count; form++)
        if (form->run[type] && instruction->operand_count == strlen(form->operands) &&
            is_spelled(instruction, form->spelling))
            return integer_forms_emit(decoder, (Op){.run = form->run[type], .mode = form->mode},
                                      form->operands, type);
    return false;
}
