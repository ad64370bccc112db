#include "runtime/cpu/interpreter/integer_forms.h"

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

static const IntegerForm *find_form(const PtxInstruction *instruction, PtxType type) {
    static const IntegerForm *const tables[] = {arithmetic_forms, bit_forms, predicate_forms};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const IntegerForm *form = tables[i]; form->spelling; form++)
            if (form->run[type] && is_spelled(instruction, form->spelling) &&
                instruction->operand_count == strlen(form->operands))
                return form;
    return NULL;
}

static bool decode_form(Decoder *decoder, const PtxInstruction *instruction) {
    PtxType type = instruction->types[0];
    const IntegerForm *form = type < INTEGER_TYPE_COUNT ? find_form(instruction, type) : NULL;
    return form && decoder_emit_form(decoder, (Op){.run = form->run[type], .mode = form->mode},
                                     form->operands, type);
}

const InstructionRow integer_form_instructions[] = {{ANY_OPCODE, decode_form}, {0}};
