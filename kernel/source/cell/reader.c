#include "kernel/source/cell/reader.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/builder.h"
#include "kernel/source/cell/definitions.h"
#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/mentions.h"
#include "kernel/source/cell/nesting.h"
#include "kernel/source/cell/premises.h"
#include "kernel/source/cell/scope.h"
#include "kernel/source/cell/splitter.h"
#include "kernel/source/cell/statements.h"
#include "kernel/source/cell/token.h"
#include "kernel/source/cell/variables.h"
#include "runtime/shared/error.h"

// The items that preprocessor lines make.

static Item *add_line(Builder *builder, ItemKind kind, const Token *directive) {
    Tokens *tokens = tokens_new();
    tokens_add(tokens, directive);
    return cell_add_item(builder->cell, kind, tokens); // No namespace encloses a directive.
}

static void add_macro_event(Builder *builder, const Token *directive, const char *name,
                            bool is_default) {
    Macro *macro = macro_parse(builder->cell->strings, directive);
    Item *item = add_line(builder, macro ? ITEM_MACRO : ITEM_UNDEF, directive);
    item->macro = macro;
    item->is_default = is_default;
    builder_add_name(builder, item->names, name);
    builder_define(builder, item);

    GPtrArray *history = g_hash_table_lookup(builder->cell->macro_history, name);
    if (!history)
        g_hash_table_insert(builder->cell->macro_history, (void *)name,
                            history = g_ptr_array_new());
    g_ptr_array_add(history, item);
}

// An include or a pragma. Its text is its name, so that running it again adds nothing.
static void add_lasting_line(Builder *builder, ItemKind kind, const Token *directive) {
    g_autofree char *header = kind == ITEM_INCLUDE ? inclusion_header_name(directive) : NULL;
    g_autofree char *name = header ? g_strdup_printf("<%s>", header) : g_strdup(directive->text);
    Item *item = add_line(builder, kind, directive);
    builder_add_name(builder, item->names, name);
    builder_add_name(builder, item->owners, OWNER_EVERYTHING);
    builder_define(builder, item);
}

// Includes are emitted before any macro, so one that a macro names is spelt out here.
static void add_include(Builder *builder, const Token *directive, Span operand) {
    Token spelt = *directive;
    if (operand.begin->kind == TOKEN_NAME) {
        g_autoptr(Tokens) expanded = tokens_new();
        macros_expand_all(&builder->macros, operand, expanded);
        g_autoptr(GString) text = g_string_new("#include ");
        for (const Token *token = tokens_span(expanded).begin; token->kind != TOKEN_END; token++)
            g_string_append(text, token->text);
        spelt.text = strings_copy(builder->cell->strings, text->str, -1);
    }
    add_lasting_line(builder, ITEM_INCLUDE, &spelt);
}

// Items are emitted apart from their neighbours, so each class takes its packing with it.
static void change_packing(GArray *packings, Span arguments) {
    int value = g_array_index(packings, int, packings->len - 1);
    if (span_has(arguments, "push"))
        g_array_append_val(packings, value);
    else if (span_has(arguments, "pop") && packings->len > 1)
        g_array_set_size(packings, packings->len - 1);
    if (arguments.begin == arguments.end || arguments.end[-1].kind == TOKEN_NUMBER)
        g_array_index(packings, int, packings->len - 1) =
            (int)strtol(arguments.end[-1].text, NULL, 0);
}

// `defaults` holds the macros that the cell defines under their own #ifndef.
static void directives_add(Builder *builder, const Token *directive, GHashTable *defaults) {
    g_autoptr(Tokens) inside = lex_inside(builder->cell->strings, directive);
    const Token *word = tokens_span(inside).begin, *subject = token_skip(word);
    bool is_unclosed = subject->kind == TOKEN_NAME && token_is(subject + 1, "(") &&
                       !subject[1].spaced && !token_is(token_skip(subject + 1) - 1, ")");
    if (token_in(word, "define undef") && subject->kind == TOKEN_NAME && !is_unclosed)
        add_macro_event(builder, directive, subject->text,
                        g_hash_table_contains(defaults, subject->text));
    else if (token_is(word, "include"))
        add_include(builder, directive, (Span){subject, tokens_span(inside).end});
    else if (token_is(word, "pragma") && token_is(subject, "pack") && token_is(subject + 1, "("))
        change_packing(builder->packings, span_inside(subject + 1));
    else if (token_is(word, "pragma") && token_in(subject, "GCC nv_diag_suppress nv_diag_default"))
        add_lasting_line(builder, ITEM_USING, directive);
    else if (!token_is(word, "line"))
        add_line(builder, ITEM_CHECK, directive);
}

// Expands the macros that the splitter must see through, such as one that defines a kernel or
// stands for `__host__ __device__`. All others reach the compilers as they were written.

typedef struct {
    Macros notebook;
    GHashTable *own; // From a name to the cell's Macro so far, or to NULL after an #undef.
} Definitions;

static const Macro *find_macro(const void *context, const char *name) {
    const Definitions *definitions = context;
    void *macro = NULL;
    if (g_hash_table_lookup_extended(definitions->own, name, NULL, &macro))
        return macro;
    return definitions->notebook.find(definitions->notebook.context, name);
}

static void note_directive(Definitions *definitions, Strings *strings, const Token *directive) {
    g_autoptr(Tokens) inside = lex_inside(strings, directive);
    if (inside->len > 1)
        g_hash_table_replace(definitions->own, (void *)g_array_index(inside, Token, 1).text,
                             macro_parse(strings, directive));
}

// `consulted` gets the macros that had a part in the outcome.
static Tokens *expansion_reveal_shapes(const Scope *scope, Strings *strings, Span span,
                                       Mentions *consulted) {
    g_autoptr(GHashTable) own =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)macro_free);
    Definitions definitions = {scope_macros(scope, strings), own};
    Macros macros = {find_macro, &definitions, strings};
    Tokens *out = tokens_new();
    Nesting nesting = {0};
    int spent = 0;
    const Token *counted = span.begin;
    for (const Token *token = span.begin, *end = NULL; token < span.end; token = end) {
        guint start = out->len;
        const Macro *macro = macros_invoked(&macros, token, &end);
        bool at_start =
            nesting.depth == 0 && (!nesting.in_piece || token_in(token - 1, "static inline >"));
        bool names_namespace = token > span.begin && token_is(token - 1, "namespace");
        bool is_expanded = macro &&
                           (names_namespace || macros_hide_shape(&macros, token, out, at_start)) &&
                           macros_expand_shape(&macros, token, &spent, out);
        // An empty one may come to stand for `__device__`.
        if (is_expanded || (macro && macro->body.begin == macro->body.end && nesting.depth <= 1))
            mentions_add(consulted, token->text, MENTION_FREE);
        if (!is_expanded) {
            tokens_add(out, token);
            end = token + 1;
        }
        if (token_is_directive(token, "define undef"))
            note_directive(&definitions, strings, token);
        if (token < counted)
            continue;
        counted = MAX(end, token_next_counted(token));
        for (guint i = start; i < out->len; i++)
            nesting_step(&nesting, &g_array_index(out, Token, i));
    }
    return out;
}

// Typography. The curly quotes and other signs that come with code pasted from a page or a slide.

typedef struct {
    const char *typeset, *name, *plain;
} Sign;

static const Sign signs[] = {
    {"“", "a curly quote", "a straight \""},
    {"”", "a curly quote", "a straight \""},
    {"„", "a curly quote", "a straight \""},
    {"‘", "a curly quote", "a straight '"},
    {"’", "a curly quote", "a straight '"},
    {"–", "a dash", "a plain - or --"},
    {"—", "a dash", "a plain - or --"},
    {"−", "a typeset minus", "a plain -"},
    {"∗", "a typeset asterisk", "a plain *"},
    {"×", "a times sign", "*"},
    {"≤", "a typeset sign", "<="},
    {"≥", "a typeset sign", ">="},
    {"≠", "a typeset sign", "!="},
};

// A string that has lost its closing quote may have a curly one in its place.
static const Sign *find_in_word(const Token *token) {
    if (token->kind == TOKEN_STRING && !lex_is_unclosed(token))
        return NULL;
    for (const char *at = token->text; *at; at++)
        for (size_t i = 0; *at & 0x80 && i < G_N_ELEMENTS(signs); i++)
            if (g_str_has_prefix(at, signs[i].typeset))
                return &signs[i];
    return NULL;
}

static const Sign *find_in_token(Strings *strings, const Token *token) {
    if (token->kind != TOKEN_DIRECTIVE && token->kind != TOKEN_MAGIC)
        return find_in_word(token);
    if (!token_is_directive(token, "include define") && !array_magic_is(token))
        return NULL;
    g_autoptr(Tokens) inside = lex_inside(strings, token);
    Span words = tokens_span(inside);
    if (token_is(words.begin, "include") && token_is(words.begin + 1, "<"))
        return NULL; // A file's name may hold anything.
    const Sign *sign = NULL;
    for (const Token *word = words.begin; word < words.end && !sign; word++)
        sign = find_in_word(word);
    return sign;
}

// A CompileError at the first such sign that is code. Text under a conditional that is still
// undecided may be prose, and is left to the compiler.
static bool typography_check(Strings *strings, Span span, Error *err) {
    int conditionals = 0;
    for (const Token *token = span.begin; token < span.end; token++) {
        conditionals += token_conditional_step(token);
        const Sign *sign = conditionals == 0 ? find_in_token(strings, token) : NULL;
        if (sign)
            return error_set(err, ERROR_COMPILE,
                             "%s:%d: %s is %s, as web pages write them; replace it, and any "
                             "others, with %s\n  %s:%d",
                             token->label, token->line, sign->typeset, sign->name, sign->plain,
                             token->label, token->line);
    }
    return true;
}

// Reading

// Past these, the text of the items or the work between them would grow as a square.
enum { ITEM_LIMIT = 1 << 16, ENCLOSURE_LIMIT_BYTES = 4096, BINDING_LIMIT = 256 };

typedef struct {
    Builder builder;
    GArray *outer;        // The enclosures around the builder's.
    GHashTable *defaults; // Macros that the cell defines under their own #ifndef.
} Reader;

static bool refuse(const Token *at, int limit, const char *what, Error *err) {
    return error_set(err, ERROR_USAGE, "%s:%d: this is past the limit of %d %s\n  %s:%d", at->label,
                     at->line, limit, what, at->label, at->line);
}

static void enclose(Builder *builder, const char *opening, const char *path) {
    Strings *strings = builder->cell->strings;
    Enclosure *enclosure = &builder->enclosure;
    *enclosure = (Enclosure){strings_printf(strings, "%s%s { ", enclosure->opening, opening),
                             strings_printf(strings, " }%s", enclosure->closing),
                             strings_printf(strings, "%s%s", enclosure->path, path)};
}

// A nameless namespace encloses nothing: every unit is private already.
static bool open_block(Reader *reader, Span head, Error *err) {
    Builder *builder = &reader->builder;
    Strings *strings = builder->cell->strings;
    g_array_append_val(reader->outer, builder->enclosure);
    if (token_is(head.begin, "extern"))
        enclose(builder, strings_printf(strings, "extern %s", head.begin[1].text), "");
    bool is_inline = token_is(head.begin, "inline");
    for (const Token *name = head.begin; name < head.end; name++) {
        if (strlen(builder->enclosure.opening) > ENCLOSURE_LIMIT_BYTES)
            return refuse(name, ENCLOSURE_LIMIT_BYTES, "bytes in the heads of nested namespaces",
                          err);
        if (!token_is_identifier(name))
            continue;
        definitions_add_namespace(builder, name, is_inline);
        enclose(builder,
                strings_printf(strings, "%snamespace %s", is_inline ? "inline " : "", name->text),
                strings_printf(strings, "%s::", name->text));
    }
    return true;
}

static void close_block(Reader *reader) {
    if (reader->outer->len == 0)
        return;
    reader->builder.enclosure = g_array_index(reader->outer, Enclosure, reader->outer->len - 1);
    g_array_set_size(reader->outer, reader->outer->len - 1);
}

// A #define in a function's body holds for the rest of the cell too.
static void add_inner_macros(Reader *reader, Span span) {
    for (const Token *token = span.begin; token < span.end; token = token_next_counted(token))
        if (token_is_directive(token, "define undef"))
            directives_add(&reader->builder, token, reader->defaults);
}

// A program has no top-level statements: such a piece is a header's macro, or the compiler's to
// refuse.
static bool add_to_program(Builder *builder, const Piece *piece, Error *err) {
    const Token *first = piece->span.begin;
    if (piece->kind == PIECE_MAGIC)
        return error_set(err, ERROR_USAGE,
                         "in a cell that defines main, magics must come before the code\n  %s:%d",
                         first->label, first->line);
    builder_add_terminated(builder, ITEM_CHECK, piece->span);
    return true;
}

static bool add_declaration(Builder *builder, const Declaration *declaration, Error *err) {
    if (variables_is_structured_binding(declaration)) {
        Span names = span_inside(declaration->first.qualified.begin);
        if ((names.end - names.begin) / 2 >= BINDING_LIMIT)
            return refuse(declaration->all.begin, BINDING_LIMIT, "names in a structured binding",
                          err);
    }
    definitions_add(builder, declaration);
    return true;
}

static bool add_step(Builder *builder, const Piece *piece, Error *err) {
    const Token *first = piece->span.begin;
    if (piece->kind == PIECE_RESULT) {
        statements_add_result(builder, piece->span);
        return true;
    }
    if (array_magic_is(first))
        return array_magic_add(builder, first, err);
    return token_is(first, ";") || statements_add(builder, piece->span, err);
}

static bool add_piece(Reader *reader, const Piece *piece, Error *err) {
    Builder *builder = &reader->builder;
    Span span = piece->span;
    bool ok = true;
    switch (piece->kind) {
    case PIECE_DIRECTIVE:
        directives_add(builder, span.begin, reader->defaults);
        return true;
    case PIECE_BLOCK_OPEN:
        ok = open_block(reader, span, err);
        break;
    case PIECE_BLOCK_CLOSE:
        close_block(reader);
        break;
    case PIECE_ALIAS:
        definitions_add_alias(builder, span);
        break;
    case PIECE_ASSERTION:
        builder_add_terminated(builder, ITEM_CHECK, span);
        break;
    case PIECE_DECLARATION:
        ok = add_declaration(builder, &piece->declaration, err);
        break;
    case PIECE_MAGIC:
    case PIECE_STATEMENT:
    case PIECE_RESULT:
        if (builder->cell->is_program)
            return add_to_program(builder, piece, err);
        ok = add_step(builder, piece, err);
        break;
    }
    if (ok)
        add_inner_macros(reader, span);
    return ok;
}

// `int (p) = 3;` is `int p = 3;`, which is the form that the rest knows.
static void bare_declared_name(Tokens *tokens, const Token *start, const KnownNames *known) {
    const Token *opener = start;
    bool is_builtin = false, is_typed = false;
    for (; opener->kind == TOKEN_NAME || (is_typed && token_in(opener, "* &")); opener++) {
        is_builtin |= token_is_builtin_type(opener);
        is_typed |= is_builtin || known->kind_of(known->context, opener->text) == NAME_TYPE;
        if (!token_in(opener, "const static constexpr __device__ __constant__ * &") &&
            !token_is_builtin_type(opener) &&
            known->kind_of(known->context, opener->text) != NAME_TYPE)
            return;
    }
    if (!is_typed || !token_is(opener, "("))
        return;
    const Token *name = opener + 1, *after = token_skip(opener);
    while (token_in(name, "* &"))
        name++;
    bool is_whole = token_is_identifier(name) && name + 2 == after;
    if (!is_whole || !(token_is(after, "=") || (is_builtin && token_in(after, "; {")) ||
                       (is_builtin && name == opener + 1 && token_is(after, "["))))
        return;
    guint at = (guint)(opener - tokens_span(tokens).begin);
    g_array_remove_index(tokens, at + (guint)(after - 1 - opener));
    g_array_remove_index(tokens, at);
    g_array_index(tokens, Token, at).spaced = true;
}

static bool add_pieces(Cell *cell, Tokens *tokens, Scope *scope, GHashTable *defaults, Error *err) {
    const Token *first = tokens_span(tokens).begin;
    g_autoptr(GArray) outer = g_array_new(FALSE, FALSE, sizeof(Enclosure));
    g_autoptr(GArray) packings = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int)), 1);
    Builder builder = {.cell = cell,
                       .scope = scope,
                       .known = scope_known_names(scope),
                       .macros = scope_macros(scope, cell->strings),
                       .enclosure = {"", "", ""},
                       .packings = packings};
    Reader reader = {builder, outer, defaults};
    TimedCell timed = cell->is_program ? (TimedCell){0} : timed_cell_begin(first);
    bool ok = true;
    for (const Token *token = first; ok && token->kind != TOKEN_END;) {
        bare_declared_name(tokens, token, &reader.builder.known);
        Piece piece = splitter_next(token, &reader.builder.known, &reader.builder.macros);
        ok = timed_cell_wants(&timed, &piece) ? timed_cell_add(&timed, &reader.builder, &piece, err)
                                              : add_piece(&reader, &piece, err);
        if (ok && cell->items->len > ITEM_LIMIT)
            ok = refuse(token, ITEM_LIMIT, "top-level definitions and statements in a cell", err);
        token = piece.span.end;
    }
    ok = ok && timed_cell_finish(&timed, &reader.builder, err);
    g_clear_pointer(&timed.statements, g_array_unref);
    return ok;
}

static GHashTable *find_defaults(Strings *strings, Span span) {
    GHashTable *defaults = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Token *token = span.begin; token < span.end; token++) {
        const char *name = inclusion_guarded_name(strings, token);
        if (name)
            g_hash_table_add(defaults, (void *)name);
    }
    return defaults;
}

// nvcc still takes C's `main() { ... }`.
static void give_main_its_type(Tokens *tokens) {
    Span span = tokens_span(tokens);
    for (const Token *token = span.begin; token < span.end; token++) {
        if (!token_is(token, "main") || !token_is(token + 1, "(") ||
            !token_is(token_skip(token + 1), "{"))
            continue;
        const Token *before = token;
        while (before > span.begin && before[-1].kind == TOKEN_DIRECTIVE)
            before--;
        if (before > span.begin && !token_in(before - 1, "; }"))
            continue;
        Token type = *token;
        type.text = "int";
        g_array_insert_val(tokens, (guint)(token - span.begin), type);
        return;
    }
}

// Whether `name` is followed by what makes it a function's definition.
static bool opens_function(const Token *name) {
    const Token *parameters = name + 1 + token_is(name + 1, ")");
    if (!token_is(parameters, "(") || token_in(name - 1, ". -> ::"))
        return false;
    return token_in(token_skip(parameters), "{ try -> noexcept throw") ||
           (token_in(name - 1, "int void auto signed int32_t") &&
            !token_is(token_skip(parameters), ";"));
}

static bool defines_main_by_macro(Strings *strings, const Token *directive, Span span) {
    Macro *macro = token_is_directive(directive, "define") && strstr(directive->text, "main")
                       ? macro_parse(strings, directive)
                       : NULL;
    bool is_used = macro && span_has(macro->body, "main") &&
                   span_has((Span){directive + 1, span.end}, macro->name);
    macro_free(macro);
    return is_used;
}

static bool defines_main(Strings *strings, Span span) {
    for (const Token *token = span.begin; token < span.end; token++)
        if ((token > span.begin && token_is(token, "main") && opens_function(token)) ||
            defines_main_by_macro(strings, token, span))
            return true;
    return false;
}

// A program's conditionals see none of the notebook's macros. Its main may itself be under one.
static Tokens *find_live(Cell *cell, Span whole, const Scope *notebook, GHashTable *defaults,
                         const Preprocessor *preprocessor, Mentions *consulted, Error *err) {
    Strings *strings = cell->strings;
    if (defines_main(strings, whole)) {
        g_autoptr(Tokens) live =
            conditionals_decide(NULL, strings, whole, defaults, preprocessor, consulted, err);
        cell->is_program = live && defines_main(strings, tokens_span(live));
        if (!live || cell->is_program)
            return g_steal_pointer(&live);
    }
    return conditionals_decide(notebook, strings, whole, defaults, preprocessor, consulted, err);
}

// Macros of the flags or of the system's headers, or an argument that is only made a string, can
// hide a bracket's partner. Such a program gets no items, and is left to nvcc.
static bool forgives_brackets(Cell *cell, Span whole, const ReaderTools *tools, Error *err) {
    if (!cell->is_program || err->kind != ERROR_COMPILE)
        return false;
    Error ignored = {0};
    const Preprocessor *preprocessor = &tools->preprocessor;
    g_autofree char *text = preprocessor->run(preprocessor->context, whole, SIDE_HOST, &ignored);
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) expanded = text ? lex_source(strings, "", text) : NULL;
    bool is_sound = expanded && nesting_check(tokens_span(expanded), &ignored);
    error_clear(&ignored);
    if (is_sound)
        error_clear(err);
    return is_sound;
}

// `whole` is `source` with its headers.
static Scope *read_whole(Cell *cell, Span source, Tokens *whole, const Scope *notebook,
                         const ReaderTools *tools, Error *err) {
    if (!nesting_check_arguments(tokens_span(whole), err))
        return NULL;
    give_main_its_type(whole);
    g_autoptr(GHashTable) defaults = find_defaults(cell->strings, tokens_span(whole));
    g_autoptr(Mentions) consulted = mentions_new();
    g_autoptr(Tokens) live = find_live(cell, tokens_span(whole), notebook, defaults,
                                       &tools->preprocessor, consulted, err);
    if (!live)
        return NULL;
    g_autoptr(Scope) scope = cell->is_program ? scope_new_private(notebook) : scope_new(notebook);
    g_autoptr(Tokens) plain =
        expansion_reveal_shapes(scope, cell->strings, tokens_span(live), consulted);
    if (!typography_check(cell->strings, tokens_span(plain), err))
        return NULL;
    if (nesting_check(tokens_span(plain), err)
            ? !add_pieces(cell, plain, scope, defaults, err)
            : !forgives_brackets(cell, tokens_span(whole), tools, err))
        return NULL;
    if (cell->is_program)
        cell->written = g_array_ref(whole);
    else
        premises_note(cell, source, consulted, notebook, tools->flags);
    return g_steal_pointer(&scope);
}

Scope *reader_read(Cell *cell, Span span, const Scope *notebook, const ReaderTools *tools,
                   Error *err) {
    g_autoptr(Tokens) whole = inclusion_flatten(cell, span, tools->include_folders, err);
    return whole ? read_whole(cell, span, whole, notebook, tools, err) : NULL;
}

// The cell's conditionals follow a later edit of its own macro, as its functions do.
static void take_successors(Cell *cell, const Scope *scope, Tokens *whole) {
    for (Token *token = (Token *)(void *)whole->data; token->kind != TOKEN_END; token++) {
        Macro *macro =
            token_is_directive(token, "define") ? macro_parse(cell->strings, token) : NULL;
        const Item *successor = macro ? premises_successor(cell, scope, macro->name) : NULL;
        if (successor)
            token->text = strings_copy(cell->strings, item_span(successor).begin->text, -1);
        macro_free(macro);
    }
}

bool reader_read_again(Cell *cell, Cell *earlier, const Scope *scope, const ReaderTools *tools,
                       Error *err) {
    cell->first_reading = cell_ref(earlier->first_reading ? earlier->first_reading : earlier);
    cell->id = earlier->id;
    g_autoptr(Scope) others = scope_new(scope);
    g_autoptr(GPtrArray) own = scope_items_of(scope, earlier);
    FOR_EACH (Item, item, own)
        scope_remove(others, item);
    Span source = tokens_span(earlier->source);
    g_autoptr(Tokens) whole = inclusion_flatten(cell, source, tools->include_folders, err);
    if (whole)
        take_successors(cell, others, whole);
    g_autoptr(Scope) read = whole ? read_whole(cell, source, whole, others, tools, err) : NULL;
    return read && (!cell->is_program || error_set(err, ERROR_USAGE, "it now defines main"));
}
