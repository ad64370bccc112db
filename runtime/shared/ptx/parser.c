#include "runtime/shared/ptx/parser.h"

void parser_fail(PtxParser *parser, const char *problem) {
    if (parser->failed)
        return;
    PtxToken token = parser_peek(parser, 0);
    const char *place = token.length ? token.start : parser->reader.next;
    size_t line = 1;
    for (const char *at = parser->storage->module.text; at < place; at++)
        line += *at == '\n';
    g_autofree char *shown = g_utf8_make_valid(token.start, (gssize)MIN(token.length, 40));
    error_set(parser->err, ERROR_COMPILE, "line %zu of the PTX: %s%s%s", line, problem,
              token.length ? ", at " : "", shown);
    parser->failed = true;
}

PtxToken parser_peek(const PtxParser *parser, size_t ahead) {
    return ptx_reader_token(&parser->reader, parser->failed ? SIZE_MAX : parser->at + ahead);
}

PtxToken parser_take(PtxParser *parser) {
    PtxToken token = parser_peek(parser, 0);
    parser->at += token.length > 0;
    return token;
}

bool parser_sees(const PtxParser *parser, const char *text) {
    return ptx_token_is(parser_peek(parser, 0), text);
}

bool parser_accept(PtxParser *parser, const char *text) {
    bool is_there = parser_sees(parser, text);
    parser->at += is_there;
    return is_there;
}

void parser_expect(PtxParser *parser, const char *text) {
    if (parser_accept(parser, text))
        return;
    g_autofree char *problem = g_strdup_printf("expected '%s'", text);
    parser_fail(parser, problem);
}

bool parser_sees_directive(const PtxParser *parser) {
    PtxToken token = parser_peek(parser, 0);
    return token.start[0] == '.' && g_ascii_isalpha(token.start[1]);
}

bool parser_sees_name(const PtxParser *parser, size_t ahead) {
    char first = parser_peek(parser, ahead).start[0];
    return g_ascii_isalpha(first) || first == '_' || first == '$' || first == '%';
}

const char *parser_name(PtxParser *parser) {
    if (!parser_sees_name(parser, 0))
        parser_fail(parser, "expected a name");
    return parser_keep_text(parser, parser_take(parser));
}

bool parser_descend(PtxParser *parser) {
    if (parser->nesting == PTX_MAX_NESTING)
        parser_fail(parser, "brackets are nested too deeply");
    parser->nesting += !parser->failed;
    return !parser->failed;
}

void parser_ascend(PtxParser *parser) {
    parser->nesting--;
}

static PtxRange range_of(const PtxParser *parser, size_t first, size_t end) {
    if (first >= end)
        return (PtxRange){0};
    const char *text = parser->storage->module.text;
    PtxToken last = ptx_reader_token(&parser->reader, end - 1);
    return (PtxRange){(size_t)(ptx_reader_token(&parser->reader, first).start - text),
                      (size_t)(last.start - text) + last.length};
}

PtxRange parser_range_from(const PtxParser *parser, size_t first) {
    return range_of(parser, first, parser->at);
}

PtxRange parser_statement_range(const PtxParser *parser) {
    return range_of(parser, 0, parser->reader.tokens->len);
}

const char *parser_keep_text(PtxParser *parser, PtxToken token) {
    return g_string_chunk_insert_len(parser->storage->strings, token.start, (gssize)token.length);
}

void *parser_keep(PtxParser *parser, const void *data, size_t bytes) {
    void *copy = g_memdup2(data, bytes);
    g_ptr_array_add(parser->storage->blocks, copy);
    return copy;
}

void *parser_keep_array(PtxParser *parser, GArray *array, size_t *count) {
    *count = array->len;
    void *copy = parser_keep(parser, array->data, *count * g_array_get_element_size(array));
    g_array_unref(array);
    return copy;
}
