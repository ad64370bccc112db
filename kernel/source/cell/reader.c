#include "kernel/source/cell/reader.h"

#include <string.h>

#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/definitions.h"
#include "kernel/source/cell/directives.h"
#include "kernel/source/cell/expansion.h"
#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/nesting.h"
#include "kernel/source/cell/premises.h"
#include "kernel/source/cell/splitter.h"
#include "kernel/source/cell/statements.h"
#include "kernel/source/cell/timed_cell.h"
#include "kernel/source/cell/typography.h"
#include "kernel/source/cell/variables.h"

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

static bool defines_main(Span span) {
    for (const Token *token = span.begin + 1; token < span.end; token++)
        if (token_is(token, "main") && token_in(token - 1, "int void auto signed int32_t") &&
            token_is(token + 1, "(") && !token_is(token_skip(token + 1), ";"))
            return true;
    return false;
}

// A program's conditionals see none of the notebook's macros. Its main may itself be under one.
static Tokens *find_live(Cell *cell, Span whole, const Scope *notebook, GHashTable *defaults,
                         const Preprocessor *preprocessor, Mentions *consulted, Error *err) {
    Strings *strings = cell->strings;
    if (defines_main(whole)) {
        g_autoptr(Tokens) live =
            conditionals_decide(NULL, strings, whole, defaults, preprocessor, consulted, err);
        cell->is_program = live && defines_main(tokens_span(live));
        if (!live || cell->is_program)
            return g_steal_pointer(&live);
    }
    return conditionals_decide(notebook, strings, whole, defaults, preprocessor, consulted, err);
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
    if (!typography_check(cell->strings, tokens_span(plain), err) ||
        !nesting_check(tokens_span(plain), err) || !add_pieces(cell, plain, scope, defaults, err))
        return NULL;
    if (!cell->is_program)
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
