// instruction = ("@" named)? word directive* (operand ("," operand)*)? ";"
// operand     = term ("|" term)?
// term        = "{" operands "}" | "(" operands ")"            the second only in a call
//             | "[" (named | constant) displacement? ("," operand)* "]"
//             | named ("[" constant "]")? displacement? | constant
// named       = ("!" | "-")? name
#include <string.h>

#include "runtime/shared/ptx/parser.h"

static PtxOperand parse_operand(PtxParser *parser);

static bool sees_named(const PtxParser *parser) {
    size_t ahead = parser_sees(parser, "!") || parser_sees(parser, "-");
    return parser_sees_name(parser, ahead) && !ptx_token_is(parser_peek(parser, ahead), "WARP_SZ");
}

static PtxOperand parse_named(PtxParser *parser) {
    bool negated = parser_accept(parser, "!") || parser_accept(parser, "-");
    const char *name = parser_name(parser);
    PtxOperand operand = strcmp(name, "_") == 0 ? (PtxOperand){PTX_SINK, .name = name}
                                                : ptx_names_find(parser->names, name);
    operand.negated = negated;
    return operand;
}

static PtxOperand parse_displaced(PtxParser *parser) {
    size_t first = parser->at;
    PtxOperand operand = parse_named(parser);
    uint64_t offset = 0;
    if (operand.kind == PTX_VARIABLE && parser_accept(parser, "[")) {
        offset = parse_integer(parser) * ptx_type_bytes(operand.variable->type);
        parser_expect(parser, "]");
    }
    operand.offset = (int64_t)(offset + (uint64_t)parse_displacement(parser));
    if (operand.kind == PTX_VARIABLE || !operand.offset)
        return operand;
    // Only a variable has an offset, and it must not be lost in silence.
    PtxRange range = parser_range_from(parser, first);
    PtxToken spelling = {parser->storage->module.text + range.begin, range.end - range.begin};
    return (PtxOperand){PTX_SPECIAL, .name = parser_keep_text(parser, spelling)};
}

static GArray *new_operands(void) {
    return g_array_new(false, false, sizeof(PtxOperand));
}

static void append_operands(PtxParser *parser, GArray *operands) {
    do {
        PtxOperand operand = parse_operand(parser);
        g_array_append_val(operands, operand);
    } while (parser_accept(parser, ","));
}

PtxOperand parse_list(PtxParser *parser, const char *closer) {
    GArray *items = new_operands();
    if (!parser_sees(parser, closer))
        append_operands(parser, items);
    parser_expect(parser, closer);
    PtxOperand list = {.kind = PTX_LIST};
    list.items = parser_keep_array(parser, items, &list.item_count);
    return list;
}

static PtxOperand parse_address(PtxParser *parser) {
    size_t first = parser->at;
    PtxOperand base = sees_named(parser) ? parse_named(parser) : parse_constant(parser);
    base.range = parser_range_from(parser, first);
    PtxOperand address = {PTX_ADDRESS, .offset = parse_displacement(parser)};
    GArray *items = new_operands();
    g_array_append_val(items, base);
    if (parser_accept(parser, ","))
        append_operands(parser, items);
    parser_expect(parser, "]");
    address.items = parser_keep_array(parser, items, &address.item_count);
    return address;
}

static bool is_in_call(const PtxParser *parser) {
    size_t opcode = 0;
    if (ptx_token_is(ptx_reader_token(&parser->reader, 0), "@"))
        opcode = ptx_token_is(ptx_reader_token(&parser->reader, 1), "!") ? 3 : 2;
    return strncmp(ptx_reader_token(&parser->reader, opcode).start, "call", strlen("call")) == 0;
}

static PtxOperand parse_term(PtxParser *parser) {
    if (!parser_descend(parser))
        return (PtxOperand){.kind = PTX_SINK};
    size_t first = parser->at;
    PtxOperand term;
    if (parser_accept(parser, "{"))
        term = parse_list(parser, "}");
    else if (parser_accept(parser, "["))
        term = parse_address(parser);
    else if (is_in_call(parser) && parser_accept(parser, "("))
        term = parse_list(parser, ")");
    else
        term = sees_named(parser) ? parse_displaced(parser) : parse_constant(parser);
    term.range = parser_range_from(parser, first);
    parser_ascend(parser);
    return term;
}

static PtxOperand parse_operand(PtxParser *parser) {
    size_t first = parser->at;
    PtxOperand term = parse_term(parser);
    if (!parser_accept(parser, "|"))
        return term;
    PtxOperand pair[] = {term, parse_term(parser)};
    return (PtxOperand){PTX_PAIR, .items = parser_keep(parser, pair, sizeof pair), .item_count = 2,
                        .range = parser_range_from(parser, first)};
}

static PtxInstruction *take_apart(PtxParser *parser, const char *spelling) {
    PtxInstruction form = {.spelling = spelling};
    GArray *words = g_array_new(false, false, sizeof(char *));
    size_t type_count = 0, word_count;
    const char *at = spelling + strcspn(spelling, ".");
    form.opcode = parser_keep_text(parser, (PtxToken){spelling, (size_t)(at - spelling)});
    while (*at) {
        PtxToken word = {at + 1, strcspn(at + 1, ".")};
        const char *modifier = parser_keep_text(parser, word);
        g_array_append_val(words, modifier);
        PtxType type = ptx_type_named(word);
        if (type != PTX_NO_TYPE && type_count < G_N_ELEMENTS(form.types))
            form.types[type_count++] = type;
        if (form.space == PTX_GENERIC)
            form.space = ptx_space_named(word);
        at = word.start + word.length;
    }
    const char *terminator = NULL;
    form.modifiers = parser_keep_array(parser, g_array_append_val(words, terminator), &word_count);
    return parser_keep(parser, &form, sizeof form);
}

// Inline assembly may put spaces before a modifier.
static PtxInstruction parse_spelling(PtxParser *parser) {
    if (!g_ascii_isalpha(parser_peek(parser, 0).start[0]))
        parser_fail(parser, "expected an instruction");
    g_autoptr(GString) spelling = g_string_new("");
    do {
        PtxToken word = parser_take(parser);
        g_string_append_len(spelling, word.start, (gssize)word.length);
    } while (parser_sees_directive(parser));
    PtxInstruction *form = g_hash_table_lookup(parser->spellings, spelling->str);
    if (!form) {
        form =
            take_apart(parser, parser_keep_text(parser, (PtxToken){spelling->str, spelling->len}));
        g_hash_table_insert(parser->spellings, (char *)form->spelling, form);
    }
    return *form;
}

static const PtxOperand *parse_guard(PtxParser *parser) {
    if (!parser_accept(parser, "@"))
        return NULL;
    PtxOperand guard = parse_named(parser);
    guard.range = parser_range_from(parser, 1);
    return parser_keep(parser, &guard, sizeof guard);
}

PtxInstruction parse_instruction(PtxParser *parser) {
    const PtxOperand *guard = parse_guard(parser);
    PtxInstruction instruction = parse_spelling(parser);
    PtxOperand operands = parse_list(parser, ";");
    instruction.guard = guard;
    instruction.operands = operands.items;
    instruction.operand_count = operands.item_count;
    instruction.range = parser_statement_range(parser);
    return instruction;
}
