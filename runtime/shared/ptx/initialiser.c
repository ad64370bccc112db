// initialiser = "{" (initialiser ("," initialiser)*)? "}" | element
// element     = mask "(" (address | constant) ")" | address | constant
// address     = (name | "generic" "(" name ")") displacement?
#include <string.h>

#include "runtime/shared/ptx/parser.h"

#define MAX_INITIALISED_BYTES (UINT64_C(1) << 32)

typedef struct {
    size_t offset;
    uint64_t bits;
} Element;

typedef struct {
    PtxParser *parser;
    PtxType type;
    const size_t *strides;
    size_t rank;
    GArray *elements; // Those that are not zero: the size may be known only at the end.
    GArray *addresses;
    size_t limit;
} Initialiser;

static void parse_address(Initialiser *initialiser, size_t offset, int byte) {
    PtxParser *parser = initialiser->parser;
    bool is_generic = ptx_token_is(parser_peek(parser, 1), "(") &&
                      parser_accept(parser, "generic") && parser_accept(parser, "(");
    PtxOperand named = ptx_names_find(parser->names, parser_name(parser));
    if (named.kind != PTX_VARIABLE && named.kind != PTX_FUNCTION)
        parser_fail(parser, "an initialiser names no variable or function");
    if (is_generic)
        parser_expect(parser, ")");
    PtxInitialAddress address = {offset, named.variable, named.function, parse_displacement(parser),
                                 byte};
    size_t bytes = ptx_type_bytes(initialiser->type);
    if (byte >= 0 || bytes >= sizeof(uint64_t)) {
        g_array_append_val(initialiser->addresses, address);
        return;
    }
    for (address.byte = 0; address.byte < (int)bytes; address.byte++, address.offset++)
        g_array_append_val(initialiser->addresses, address);
}

// Which byte a mask such as 0xFF00 picks; -1 if no mask is next.
static int parse_mask(PtxParser *parser) {
    if (parser_peek(parser, 0).start[0] != '0' || !ptx_token_is(parser_peek(parser, 1), "("))
        return -1;
    uint64_t mask = parse_integer(parser);
    parser_expect(parser, "(");
    for (int byte = 0; byte < 8; byte++)
        if (mask == UINT64_C(0xFF) << 8 * byte)
            return byte;
    parser_fail(parser, "a mask must pick one byte");
    return -1;
}

static void parse_element(Initialiser *initialiser, size_t offset) {
    PtxParser *parser = initialiser->parser;
    int byte = parse_mask(parser);
    Element element = {offset, 0};
    if (parser_sees_name(parser, 0) && !parser_sees(parser, "WARP_SZ"))
        parse_address(initialiser, offset, byte);
    else if (byte >= 0)
        element.bits = parse_integer(parser) >> 8 * byte & 0xFF;
    else
        element.bits = ptx_literal_bits(parse_constant(parser), initialiser->type);
    if (byte >= 0)
        parser_expect(parser, ")");
    if (element.bits)
        g_array_append_val(initialiser->elements, element);
}

// For a token that is a run of them. Returns the offset after the last.
static size_t parse_numbers(Initialiser *initialiser, size_t offset) {
    PtxToken run = parser_take(initialiser->parser);
    size_t element_bytes = ptx_type_bytes(initialiser->type);
    for (const char *at = run.start; at < run.start + run.length; at += strlen(", ")) {
        PtxOperand number = {.kind = PTX_INTEGER};
        for (; g_ascii_isdigit(*at); at++)
            number.bits = 10 * number.bits + (uint64_t)(*at - '0');
        if (offset + element_bytes > initialiser->limit) {
            parser_fail(initialiser->parser, "an initialiser is too long");
            break;
        }
        if (number.bits)
            g_array_append_vals(initialiser->elements,
                                &(Element){offset, ptx_literal_bits(number, initialiser->type)}, 1);
        offset += element_bytes;
    }
    return offset;
}

// Returns the offset after it. A list that is short leaves zeros, and one may omit inner braces.
static size_t parse_value(Initialiser *initialiser, size_t offset, size_t level) {
    PtxParser *parser = initialiser->parser;
    size_t start = offset, element_bytes = ptx_type_bytes(initialiser->type);
    PtxToken next = parser_peek(parser, 0);
    if (g_ascii_isdigit(*next.start) && memchr(next.start, ',', next.length))
        return parse_numbers(initialiser, offset);
    if (level == initialiser->rank || !parser_accept(parser, "{")) {
        if (offset + element_bytes > initialiser->limit)
            parser_fail(parser, "an initialiser is too long");
        parse_element(initialiser, offset);
        return offset + element_bytes;
    }
    if (!parser_sees(parser, "}")) {
        do
            offset = parse_value(initialiser, offset, level + 1);
        while (offset <= initialiser->limit && parser_accept(parser, ","));
    }
    parser_expect(parser, "}");
    return level ? MAX(offset, start + initialiser->strides[level - 1]) : offset;
}

// Pages of zeros cost nothing until they are touched.
static const uint8_t *lay_out(const Initialiser *initialiser, size_t bytes) {
    PtxParser *parser = initialiser->parser;
    uint8_t *initial = bytes <= MAX_INITIALISED_BYTES ? g_try_malloc0(MAX(bytes, 1)) : NULL;
    if (!initial) {
        parser_fail(parser, "a variable with an initialiser is too large");
        return NULL;
    }
    g_ptr_array_add(parser->storage->blocks, initial);
    size_t element_bytes = MIN(ptx_type_bytes(initialiser->type), sizeof(uint64_t));
    for (size_t i = 0; i < initialiser->elements->len; i++) {
        const Element *element = &g_array_index(initialiser->elements, Element, i);
        memcpy(initial + element->offset, &element->bits, element_bytes);
    }
    return initial;
}

void parse_initialiser(PtxParser *parser, PtxVariable *variable, const size_t *strides,
                       size_t rank) {
    g_autoptr(GArray) elements = g_array_new(false, false, sizeof(Element));
    Initialiser initialiser = {parser,
                               variable->type,
                               strides,
                               rank,
                               elements,
                               g_array_new(false, false, sizeof(PtxInitialAddress)),
                               variable->bytes ? variable->bytes : MAX_INITIALISED_BYTES};
    size_t end = parse_value(&initialiser, 0, 0);
    if (!variable->bytes)
        variable->bytes = end;
    variable->addresses =
        parser_keep_array(parser, initialiser.addresses, &variable->address_count);
    if (!parser->failed)
        variable->initial = lay_out(&initialiser, variable->bytes);
}
