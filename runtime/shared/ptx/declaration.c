// declaration = specifier+ declarator ("," declarator)* ";"
// specifier   = ".align" constant | ".attribute" "(" ... ")" | directive
// declarator  = name "<" literal ">" | name ("[" constant? "]")* ("=" initialiser)?
//
// Vector registers, textures and types that module.h lacks are declared as PTX_SPECIAL, so that
// only the instructions that name them are beyond the module's user.
#include "runtime/shared/ptx/parser.h"

enum { MAX_RANK = 16 };
#define MAX_VARIABLE_BYTES (UINT64_C(1) << 56)

typedef struct {
    bool is_register, is_extern;
    PtxSpace space;
    PtxType type;
    size_t vector_length, alignment;
} Specifiers;

typedef struct {
    size_t strides[MAX_RANK + 1], rank, bytes;
} Shape;

void parse_attribute(PtxParser *parser) {
    if (!parser_accept(parser, ".attribute"))
        return;
    parser_expect(parser, "(");
    for (size_t depth = 1; depth && parser_peek(parser, 0).length; parser_take(parser))
        depth = depth + parser_sees(parser, "(") - parser_sees(parser, ")");
}

static void note_word(Specifiers *specifiers, PtxToken directive) {
    PtxToken word = {directive.start + 1, directive.length - 1};
    specifiers->is_register |= ptx_token_is(word, "reg");
    specifiers->is_extern |= ptx_token_is(word, "extern");
    if (ptx_token_is(word, "v2") || ptx_token_is(word, "v4") || ptx_token_is(word, "v8"))
        specifiers->vector_length = (size_t)(word.start[1] - '0');
    if (specifiers->space == PTX_GENERIC)
        specifiers->space = ptx_space_named(word);
    if (specifiers->type == PTX_NO_TYPE)
        specifiers->type = ptx_type_named(word);
}

static size_t parse_alignment(PtxParser *parser) {
    uint64_t alignment = parse_integer(parser);
    if (!alignment || alignment & (alignment - 1) || alignment > UINT32_MAX)
        parser_fail(parser, "an alignment must be a power of two, below 4 GiB");
    return alignment;
}

static Specifiers parse_specifiers(PtxParser *parser) {
    Specifiers specifiers = {.vector_length = 1};
    bool describes_pointee = false;
    while (parser_sees_directive(parser)) {
        describes_pointee |= parser_sees(parser, ".ptr");
        if (parser_sees(parser, ".attribute")) {
            parse_attribute(parser);
        } else if (parser_accept(parser, ".align")) {
            size_t alignment = parse_alignment(parser);
            specifiers.alignment = describes_pointee ? specifiers.alignment : alignment;
        } else {
            note_word(&specifiers, parser_take(parser));
        }
    }
    if (!specifiers.is_register && specifiers.space == PTX_GENERIC)
        parser_fail(parser, "a declaration has no state space");
    return specifiers;
}

static void declare_registers(PtxParser *parser, const Specifiers *specifiers, const char *name) {
    PtxType type = specifiers->vector_length == 1 ? specifiers->type : PTX_NO_TYPE;
    if (!parser->function)
        type = PTX_NO_TYPE;
    if (!parser_accept(parser, "<")) {
        ptx_names_declare_register(parser->names, name, type);
        return;
    }
    uint64_t count = parse_integer(parser);
    parser_expect(parser, ">");
    ptx_names_declare_registers(parser->names, name, (uint32_t)MIN(count, UINT32_MAX), type);
}

static Shape parse_shape(PtxParser *parser, const Specifiers *specifiers) {
    size_t lengths[MAX_RANK + 1];
    Shape shape = {.bytes = ptx_type_bytes(specifiers->type)};
    while (shape.rank < MAX_RANK && parser_accept(parser, "[")) {
        lengths[shape.rank++] = parser_sees(parser, "]") ? 0 : parse_integer(parser);
        parser_expect(parser, "]");
    }
    if (specifiers->vector_length > 1)
        lengths[shape.rank++] = specifiers->vector_length;
    for (size_t i = shape.rank; i-- > 0;) {
        shape.strides[i] = shape.bytes;
        if (!g_size_checked_mul(&shape.bytes, shape.bytes, lengths[i]) ||
            shape.bytes > MAX_VARIABLE_BYTES)
            parser_fail(parser, "a variable is too large");
    }
    return shape;
}

static PtxVariable describe(const PtxParser *parser, const Specifiers *specifiers, const char *name,
                            size_t bytes) {
    size_t natural = ptx_type_bytes(specifiers->type) * specifiers->vector_length;
    return (PtxVariable){.name = name,
                         .space = specifiers->space,
                         .type = specifiers->type,
                         .bytes = bytes,
                         .alignment = MAX(specifiers->alignment, MAX(natural, 1)),
                         .is_extern = specifiers->is_extern,
                         .function = parser->function};
}

static void declare_variable(PtxParser *parser, const PtxVariable *variable) {
    ptx_names_declare(parser->names, variable->name,
                      (PtxOperand){PTX_VARIABLE, .variable = variable});
}

void parser_add_variable(PtxParser *parser, PtxVariable *variable) {
    variable->index = (int)parser->storage->variables->len;
    g_ptr_array_add(parser->storage->variables, variable);
}

// At module scope, a definition absorbs an earlier `.extern`, and a later one changes nothing.
static PtxVariable *place_variable(PtxParser *parser, PtxVariable described) {
    GHashTable *by_name = parser->storage->variables_by_name;
    PtxVariable *variable = parser->function ? NULL : g_hash_table_lookup(by_name, described.name);
    if (variable && !described.is_extern) {
        if (!variable->is_extern)
            parser_fail(parser, "a variable is defined twice");
        described.index = variable->index;
        *variable = described;
    } else if (!variable) {
        variable = parser_keep(parser, &described, sizeof described);
        parser_add_variable(parser, variable);
        declare_variable(parser, variable);
        if (!parser->function)
            g_hash_table_insert(by_name, (char *)variable->name, variable);
    }
    return variable;
}

static void parse_declarator(PtxParser *parser, const Specifiers *specifiers) {
    const char *name = parser_name(parser);
    if (specifiers->is_register) {
        declare_registers(parser, specifiers, name);
        return;
    }
    Shape shape = parse_shape(parser, specifiers);
    if (!ptx_type_bytes(specifiers->type)) {
        ptx_names_declare(parser->names, name, (PtxOperand){.kind = PTX_SPECIAL});
        if (parser_accept(parser, "="))
            while (parser_peek(parser, 1).length)
                parser_take(parser);
        return;
    }
    PtxVariable described = describe(parser, specifiers, name, shape.bytes);
    described.range = parser_statement_range(parser);
    PtxVariable *variable = place_variable(parser, described);
    if (!specifiers->is_extern && parser_accept(parser, "="))
        parse_initialiser(parser, variable, shape.strides, shape.rank);
}

void parse_declaration(PtxParser *parser) {
    Specifiers specifiers = parse_specifiers(parser);
    do
        parse_declarator(parser, &specifiers);
    while (parser_accept(parser, ","));
    parser_expect(parser, ";");
}

PtxVariable *parse_parameter(PtxParser *parser, bool is_used) {
    size_t first = parser->at;
    Specifiers specifiers = parse_specifiers(parser);
    const char *name = parser_name(parser);
    if (specifiers.is_register) {
        if (is_used)
            declare_registers(parser, &specifiers, name);
        return NULL;
    }
    PtxVariable described =
        describe(parser, &specifiers, name, parse_shape(parser, &specifiers).bytes);
    described.range = parser_range_from(parser, first);
    PtxVariable *variable = parser_keep(parser, &described, sizeof described);
    if (is_used)
        declare_variable(parser, variable);
    return variable;
}
