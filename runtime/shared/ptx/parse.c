// module = (declaration | heading body? | directive)*
// body   = "{" (declaration | instruction | label | directive | body)* "}"
//
// The text is read twice. The first reading collects what may be used before it is declared: the
// labels of each scope, the aliases and the files.
#include <string.h>

#include "runtime/shared/ptx/parser.h"

typedef struct {
    const char *name;
    int instruction;
} Label;

typedef struct {
    PtxParser parser;
    GPtrArray *scope_labels; // An array of Label for each scope, in the order that they open.
    size_t scopes_opened;
    GHashTable *files;     // From a number to a name.
    GHashTable *locations; // From "file line column" to the last PtxLocation there.
    const PtxLocation *location;
    const char *label; // The last one defined.
    GArray *instructions;
} Parse;

static bool next_statement(PtxParser *parser) {
    parser->at = 0;
    return !parser->failed && ptx_reader_next(&parser->reader);
}

// The first reading

static void survey_file(Parse *parse) {
    PtxParser *parser = &parse->parser;
    uint64_t number = parse_integer(parser);
    PtxToken quoted = parser_peek(parser, 0);
    if (quoted.length < 2 || quoted.start[0] != '"' || quoted.start[quoted.length - 1] != '"') {
        parser_fail(parser, "expected a file's name");
        return;
    }
    // With its closing quote, so that it cannot end in half an escape.
    g_autofree char *escaped = g_strndup(quoted.start + 1, quoted.length - 1);
    g_autofree char *name = g_strcompress(escaped);
    size_t length = strlen(name) - g_str_has_suffix(name, "\"");
    g_hash_table_insert(parse->files, GSIZE_TO_POINTER(number),
                        (char *)parser_keep_text(parser, (PtxToken){name, length}));
}

static void survey_alias(PtxParser *parser) {
    const char *alias = parser_name(parser);
    parser_expect(parser, ",");
    g_hash_table_insert(parser->aliases, (char *)alias, (char *)parser_name(parser));
}

static void survey(Parse *parse) {
    PtxParser *parser = &parse->parser;
    GArray *open[PTX_MAX_NESTING + 1] = {0};
    int instruction_count = 0;
    while (next_statement(parser)) {
        int depth = parser->reader.depth;
        if (depth > PTX_MAX_NESTING) {
            parser_fail(parser, "scopes are nested too deeply");
        } else if (parser->reader.kind == PTX_OPEN_SCOPE) {
            open[depth] = g_array_new(false, false, sizeof(Label));
            g_ptr_array_add(parse->scope_labels, open[depth]);
            instruction_count = depth == 1 ? 0 : instruction_count;
        } else if (parser->reader.kind == PTX_LABEL_DEFINITION && depth) {
            Label label = {parser_name(parser), instruction_count};
            g_array_append_val(open[depth], label);
        } else if (parser->reader.kind == PTX_INSTRUCTION) {
            instruction_count++;
        } else if (parser_accept(parser, ".file")) {
            survey_file(parse);
        } else if (parser_accept(parser, ".alias")) {
            survey_alias(parser);
        }
    }
}

// Directives

static void parse_target(Parse *parse) {
    PtxParser *parser = &parse->parser;
    for (PtxToken token; (token = parser_take(parser)).length;)
        if (strncmp(token.start, "sm_", 3) == 0)
            parser->storage->module.arch = (int)g_ascii_strtoull(token.start + 3, NULL, 10);
}

// Returns its key in `locations`.
static char *parse_position(Parse *parse, PtxLocation *location) {
    size_t file = parse_integer(&parse->parser);
    location->file = g_hash_table_lookup(parse->files, GSIZE_TO_POINTER(file));
    location->line = (int)(parse_integer(&parse->parser) & INT_MAX);
    return g_strdup_printf("%zu %d %u", file, location->line,
                           (unsigned)parse_integer(&parse->parser));
}

// A call's own position was given earlier, with whatever that was inlined into.
static const PtxLocation *parse_caller(Parse *parse) {
    PtxParser *parser = &parse->parser;
    while (!parser_accept(parser, "inlined_at"))
        if (!parser_take(parser).length)
            return NULL;
    PtxLocation caller = {0};
    g_autofree char *key = parse_position(parse, &caller);
    const PtxLocation *known = g_hash_table_lookup(parse->locations, key);
    return known || !caller.file ? known : parser_keep(parser, &caller, sizeof caller);
}

static void parse_location(Parse *parse) {
    PtxLocation location = {0};
    g_autofree char *key = parse_position(parse, &location);
    location.inlined_at = parse_caller(parse);
    if (!location.file) {
        parse->location = NULL;
        return;
    }
    PtxLocation *kept = parser_keep(&parse->parser, &location, sizeof location);
    g_hash_table_insert(parse->locations, g_steal_pointer(&key), kept);
    if (location.line) // Zero is for code of no one line, and the line before is the best guess.
        parse->location = kept;
}

static void redefine_label(Parse *parse, PtxOperand meaning) {
    if (parse->label)
        ptx_names_declare(parse->parser.names, parse->label, meaning);
    else
        parser_fail(&parse->parser, "expected a label before this directive");
}

static void parse_branch_targets(Parse *parse) {
    redefine_label(parse, parse_list(&parse->parser, ";"));
}

static void parse_call_description(Parse *parse) {
    redefine_label(parse, (PtxOperand){.kind = PTX_SPECIAL});
}

static const struct {
    const char *name;
    void (*parse)(Parse *parse); // NULL for one that is passed over.
} directives[] = {
    {".loc", parse_location},
    {".target", parse_target},
    {".branchtargets", parse_branch_targets},
    {".callprototype", parse_call_description},
    {".calltargets", parse_call_description},
    {".version", NULL},
    {".address_size", NULL},
    {".file", NULL},
    {".alias", NULL},
    {".section", NULL},
    {".pragma", NULL},
    {";", NULL},
};

static void parse_directive(Parse *parse) {
    PtxParser *parser = &parse->parser;
    for (size_t i = 0; i < G_N_ELEMENTS(directives); i++) {
        if (!parser_accept(parser, directives[i].name))
            continue;
        if (directives[i].parse)
            directives[i].parse(parse);
        return;
    }
    if (parser_sees_heading(parser))
        parse_heading(parser);
    else
        parse_declaration(parser);
}

// Bodies

static void open_scope(Parse *parse) {
    PtxParser *parser = &parse->parser;
    ptx_names_open_scope(parser->names);
    GArray *labels = parse->scope_labels->pdata[parse->scopes_opened++];
    for (size_t i = 0; i < labels->len; i++) {
        Label label = g_array_index(labels, Label, i);
        ptx_names_declare(parser->names, label.name,
                          (PtxOperand){PTX_LABEL, .index = label.instruction});
    }
    if (parser->reader.depth == 1)
        parser->function->body = parser_statement_range(parser);
}

static void close_scope(Parse *parse) {
    PtxParser *parser = &parse->parser;
    ptx_names_close_scope(parser->names);
    if (parser->reader.depth)
        return;
    ptx_names_close_scope(parser->names); // The parameters'.
    PtxFunction *function = g_steal_pointer(&parser->function);
    function->range.end = function->body.end = parser_statement_range(parser).end;
    function->registers = parser_keep_array(parser, ptx_names_take_registers(parser->names),
                                            &function->register_count);
    function->instructions =
        parser_keep_array(parser, g_array_ref(parse->instructions), &function->instruction_count);
    g_array_set_size(parse->instructions, 0);
    parse->location = NULL;
    parse->label = NULL;
}

static void parse_statement(Parse *parse) {
    PtxParser *parser = &parse->parser;
    PtxStatementKind kind = parser->reader.kind;
    if (kind == PTX_DECLARATION || kind == PTX_OTHER) {
        parse_directive(parse);
    } else if (!parser->function) {
        parser_fail(parser, "expected a declaration or a function");
    } else if (kind == PTX_OPEN_SCOPE) {
        open_scope(parse);
    } else if (kind == PTX_CLOSE_SCOPE) {
        close_scope(parse);
    } else if (kind == PTX_LABEL_DEFINITION) {
        parse->label = parser_name(parser);
    } else {
        PtxInstruction instruction = parse_instruction(parser);
        instruction.location = parse->location;
        g_array_append_val(parse->instructions, instruction);
    }
}

static void finish(PtxParser *parser) {
    if (parser->function)
        parser_fail(parser, "a function does not end");
    PtxStorage *storage = parser->storage;
    for (size_t i = 0; i < storage->functions->len; i++) {
        const PtxFunction *function = storage->functions->pdata[i];
        if (!function->has_body)
            parser_add_parameters(parser, function);
    }
    storage->module.functions = (const PtxFunction *const *)storage->functions->pdata;
    storage->module.function_count = storage->functions->len;
    storage->module.variables = (const PtxVariable *const *)storage->variables->pdata;
    storage->module.variable_count = storage->variables->len;
}

PtxModule *ptx_parse(const char *text, Error *err) {
    PtxStorage *storage = ptx_storage_new(text);
    g_autoptr(GHashTable) aliases = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) spellings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) instructions = g_array_new(false, false, sizeof(PtxInstruction));
    Parse parse = {{storage, ptx_reader_open(storage->module.text), .err = err,
                    .names = ptx_names_new(), .aliases = aliases, .spellings = spellings},
                   .scope_labels = labels,
                   .files = files,
                   .locations = locations,
                   .instructions = instructions};
    PtxParser *parser = &parse.parser;

    survey(&parse);
    ptx_reader_close(&parser->reader);
    parser->reader = ptx_reader_open(storage->module.text);
    while (next_statement(parser))
        parse_statement(&parse);
    finish(parser);

    ptx_reader_close(&parser->reader);
    ptx_names_free(parser->names);
    if (!parser->failed)
        return &storage->module;
    ptx_module_free(&storage->module);
    return NULL;
}
