// heading    = directive* (".entry" | ".func") attribute? parameters? name parameters? tuning* ";"?
// parameters = "(" (parameter ("," parameter)*)? ")"
// tuning     = (".maxntid" | ".reqntid" | ".reqnctapercluster") constant ("," constant)*
//            | any other token
#include "runtime/shared/ptx/parser.h"

static bool starts_function(PtxToken token) {
    return ptx_token_is(token, ".entry") || ptx_token_is(token, ".func");
}

bool parser_sees_heading(const PtxParser *parser) {
    size_t ahead = 0;
    while (parser_peek(parser, ahead).start[0] == '.' &&
           !starts_function(parser_peek(parser, ahead)))
        ahead++;
    return starts_function(parser_peek(parser, ahead));
}

static const PtxVariable *const *parse_parameters(PtxParser *parser, bool has_body, size_t *count) {
    GArray *parameters = g_array_new(false, false, sizeof(PtxVariable *));
    if (parser_accept(parser, "(") && !parser_accept(parser, ")")) {
        do {
            PtxVariable *parameter = parse_parameter(parser, has_body);
            if (parameter)
                g_array_append_val(parameters, parameter);
        } while (parser_accept(parser, ","));
        parser_expect(parser, ")");
    }
    return parser_keep_array(parser, parameters, count);
}

static void parse_threads(PtxParser *parser, unsigned threads[3]) {
    for (int axis = 0; axis < 3; axis++)
        threads[axis] =
            axis == 0 || parser_accept(parser, ",") ? (unsigned)parse_integer(parser) : 1;
}

static void parse_tuning(PtxParser *parser, PtxFunction *function) {
    while (parser_peek(parser, 0).length) {
        if (parser_accept(parser, ".maxntid"))
            parse_threads(parser, function->max_threads);
        else if (parser_accept(parser, ".reqntid"))
            parse_threads(parser, function->required_threads);
        else if (parser_accept(parser, ".reqnctapercluster"))
            parse_threads(parser, function->required_cluster);
        else
            parser_take(parser);
    }
}

static PtxFunction *function_named(PtxParser *parser, const char *name) {
    PtxStorage *storage = parser->storage;
    PtxFunction *function = g_hash_table_lookup(storage->functions_by_name, name);
    if (function)
        return function;
    PtxFunction blank = {.name = name, .index = (int)storage->functions->len};
    function = parser_keep(parser, &blank, sizeof blank);
    g_ptr_array_add(storage->functions, function);
    g_hash_table_insert(storage->functions_by_name, (char *)name, function);
    return function;
}

// The results come first, and their scope must open after the function's name is declared.
static const char *name_ahead(PtxParser *parser) {
    size_t start = parser->at;
    if (parser_sees(parser, "("))
        while (parser_peek(parser, 0).length && !ptx_token_is(parser_take(parser), ")"))
            continue;
    const char *name = parser_name(parser);
    parser->at = start;
    return name;
}

static PtxFunction *declare_function(PtxParser *parser) {
    const char *name = name_ahead(parser);
    const char *aliased = g_hash_table_lookup(parser->aliases, name);
    PtxFunction *function = function_named(parser, aliased ? aliased : name);
    ptx_names_declare(parser->names, name, (PtxOperand){PTX_FUNCTION, .function = function});
    return function;
}

void parser_add_parameters(PtxParser *parser, const PtxFunction *function) {
    for (size_t i = 0; i < function->result_count; i++)
        parser_add_variable(parser, (PtxVariable *)function->results[i]);
    for (size_t i = 0; i < function->parameter_count; i++)
        parser_add_variable(parser, (PtxVariable *)function->parameters[i]);
}

void parse_heading(PtxParser *parser) {
    PtxFunction *outer = parser->function;
    bool has_body = parser->reader.kind != PTX_DECLARATION;
    while (!starts_function(parser_peek(parser, 0)))
        parser_take(parser);
    bool is_entry = ptx_token_is(parser_take(parser), ".entry");
    parse_attribute(parser);
    PtxFunction *function = declare_function(parser);
    if (has_body && (outer || function->has_body))
        parser_fail(parser, outer ? "expected ';'" : "a function is defined twice");
    if (function->has_body || parser->failed)
        return;

    if (has_body)
        ptx_names_open_scope(parser->names);
    parser->function = function;
    function->is_entry = is_entry;
    function->has_body = has_body;
    function->range = parser_statement_range(parser);
    function->results = parse_parameters(parser, has_body, &function->result_count);
    parser_name(parser);
    function->parameters = parse_parameters(parser, has_body, &function->parameter_count);
    parse_tuning(parser, function);
    if (has_body)
        parser_add_parameters(parser, function);
    else
        parser->function = outer;
}
