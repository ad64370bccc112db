#include "kernel/magics/sources.h"

#include <string.h>

#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/scope.h"
#include "kernel/source/cell/splitter.h"

typedef struct {
    Span span;
    const char *name;
    bool is_private; // Another source may mean something else by the name.
    bool may_repeat; // Another source may hold the same definition, and mean the same thing.
    bool holds_members;
} Declared;

typedef struct {
    const SourceFile *file;
    Tokens *tokens;
    GArray *declared;
} Source;

typedef struct {
    Strings *strings;
    const GArray *files;
    GPtrArray *sources;
    GHashTable *includers; // From a header to the source that last included it.
    GPtrArray *open;       // Headers.
    Tokens *out;
} Joiner;

bool sources_is_compiled(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && word_in(dot, ".cu .cpp .cc .cxx .c");
}

static void note_declaration(GArray *declared, const Piece *piece, bool is_hidden) {
    const Declaration *whole = &piece->declaration;
    bool is_static = is_hidden || declaration_has(whole, "static");
    bool is_type = declaration_has(whole, "typedef") || (whole->class_body && !whole->first.name);
    bool is_inline = declaration_has(whole, "inline __forceinline__ constexpr") ||
                     whole->templates.end > whole->templates.begin;
    bool is_constant = !whole->first.parameters && declaration_has(whole, "const") &&
                       !declaration_has(whole, "extern") && !span_has(whole->first.all, "*");
    Declared entry = {piece->span, NULL, is_static || is_type || is_inline || is_constant,
                      is_type || (is_inline && !is_static), whole->class_body != NULL};
    if (whole->class_body && whole->class_name) {
        entry.name = whole->class_name->text;
        g_array_append_val(declared, entry);
    }
    Declarator each = whole->first;
    do {
        entry.name = each.name && !each.owner ? each.name->text : "";
        g_array_append_val(declared, entry);
    } while (each.name && !each.parameters && declaration_next_declarator(NULL, &each));
}

static GArray *find_declared(Strings *strings, Span span) {
    GArray *declared = g_array_new(FALSE, FALSE, sizeof(Declared));
    g_autoptr(Scope) empty = scope_new(NULL);
    KnownNames known = scope_known_names(empty);
    Macros macros = scope_macros(empty, strings);
    const Token *hidden_until = span.begin; // The end of a nameless namespace.
    for (const Token *token = span.begin; token < span.end;) {
        Piece piece = splitter_next(token, &known, &macros);
        if (token_is(token, "namespace") && token_is(token + 1, "{"))
            hidden_until = MAX(hidden_until, token_skip(token + 1));
        if (piece.kind == PIECE_DECLARATION)
            note_declaration(declared, &piece, token < hidden_until);
        if (token_is(token, "using") && token_is_identifier(token + 1) && token_is(token + 2, "="))
            g_array_append_vals(declared, &(Declared){piece.span, token[1].text, true, true, false},
                                1);
        token = piece.span.end;
    }
    return declared;
}

static bool same_tokens(Span a, Span b) {
    for (; a.begin < a.end && b.begin < b.end; a.begin++, b.begin++)
        if (!g_str_equal(a.begin->text, b.begin->text))
            return false;
    return a.begin == a.end && b.begin == b.end;
}

typedef enum { FATE_KEPT, FATE_RENAMED, FATE_DROPPED } Fate;

static Fate fate_of(const Joiner *joiner, const Source *own, const Declared *mine) {
    Fate fate = FATE_KEPT;
    bool is_earlier = true;
    FOR_EACH (const Source, source, joiner->sources) {
        is_earlier &= source != own;
        for (guint i = 0; source != own && mine->is_private && i < source->declared->len; i++) {
            const Declared *other = &g_array_index(source->declared, Declared, i);
            if (!g_str_equal(other->name, mine->name))
                continue;
            if (is_earlier && mine->may_repeat && same_tokens(other->span, mine->span))
                return FATE_DROPPED;
            if ((is_earlier || !other->is_private) && !word_in(mine->name, "operator") &&
                *mine->name)
                fate = FATE_RENAMED;
        }
    }
    return fate;
}

static bool is_own_member(const Source *source, const char *name) {
    for (guint i = 0; i < source->declared->len; i++) {
        const Declared *declared = &g_array_index(source->declared, Declared, i);
        if (declared->holds_members && span_has(declared->span, name))
            return true;
    }
    return false;
}

static const char *rename_in_macro(Strings *strings, const Token *directive, const char *from,
                                   const char *to) {
    g_autofree char *escaped = g_regex_escape_string(from, -1);
    g_autofree char *pattern =
        g_strdup_printf("\"(\\\\.|[^\"])*\"(*SKIP)(*FAIL)|(?<![\\w.])%s\\b", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(regex, directive->text, -1, 0, to, 0, NULL);
    return strings_copy(strings, text, -1);
}

static void rename_all(Strings *strings, const Source *source, Tokens *copy, const char *name) {
    g_autofree char *file =
        g_strcanon(g_strdup(source->file->label), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    const char *fresh = strings_printf(strings, "%s_in_%s", name, file);
    bool with_members = is_own_member(source, name);
    for (guint i = 0; i < copy->len; i++) {
        Token *token = &g_array_index(copy, Token, i);
        bool is_foreign = (i > 0 && !with_members && token_in(token - 1, ". ->")) ||
                          (i > 1 && token_is(token - 1, "::") && token_is(token - 2, "std"));
        if (token_is(token, name) && !is_foreign)
            token->text = fresh;
        else if (token_is_directive(token, "define"))
            token->text = rename_in_macro(strings, token, name, fresh);
    }
}

// The source's tokens, with no definition that clashes with another source's.
static Tokens *set_apart(const Joiner *joiner, const Source *source) {
    Span all = tokens_span(source->tokens);
    Tokens *copy = tokens_new();
    g_autoptr(GPtrArray) renamed = g_ptr_array_new();
    for (guint i = 0; i < source->declared->len; i++) {
        const Declared *declared = &g_array_index(source->declared, Declared, i);
        Fate fate = fate_of(joiner, source, declared);
        if (fate == FATE_RENAMED)
            g_ptr_array_add(renamed, (void *)declared->name);
        if (fate == FATE_DROPPED && declared->span.begin >= all.begin) {
            tokens_add_span(copy, (Span){all.begin, declared->span.begin});
            all.begin = declared->span.end;
        }
    }
    tokens_add_span(copy, all);
    FOR_EACH (const char, name, renamed)
        rename_all(joiner->strings, source, copy, name);
    return copy;
}

static const SourceFile *find_header(const Joiner *joiner, const Token *token) {
    g_autofree char *name =
        token_is_directive(token, "include") ? inclusion_header_name(token) : NULL;
    for (guint i = 0; name && i < joiner->files->len; i++)
        if (g_str_equal(g_array_index(joiner->files, SourceFile, i).name, name))
            return &g_array_index(joiner->files, SourceFile, i);
    return NULL;
}

static void splice(Joiner *joiner, const Source *source, Span span);

// A header's definitions come once for the whole program. One source may include a table twice.
static void include(Joiner *joiner, const Source *source, const SourceFile *header) {
    g_autoptr(Tokens) tokens = lex_source(joiner->strings, header->label, header->text);
    Span span = tokens_span(tokens);
    const Source *includer = g_hash_table_lookup(joiner->includers, header);
    bool comes_once = inclusion_guarded_name(joiner->strings, span.begin);
    for (const Token *token = span.begin; token < span.end; token++)
        comes_once |= inclusion_is_pragma_once(joiner->strings, token);
    if (includer &&
        (includer != source || comes_once || g_ptr_array_find(joiner->open, header, NULL)))
        return;
    g_hash_table_insert(joiner->includers, (void *)header, (void *)source);
    g_ptr_array_add(joiner->open, (void *)header);
    splice(joiner, source, span);
    g_ptr_array_remove(joiner->open, (void *)header);
}

static void splice(Joiner *joiner, const Source *source, Span span) {
    for (const Token *token = span.begin; token < span.end; token++) {
        const SourceFile *header = find_header(joiner, token);
        if (header)
            include(joiner, source, header);
        else if (!inclusion_is_pragma_once(joiner->strings, token))
            tokens_add(joiner->out, token);
    }
}

static void end_macros(Joiner *joiner, Span span) {
    for (const Token *token = span.begin; token < span.end; token++) {
        Macro *macro =
            token_is_directive(token, "define") ? macro_parse(joiner->strings, token) : NULL;
        if (macro)
            tokens_add_code(joiner->out, joiner->strings, span.end - 1, "#undef %s", macro->name);
        macro_free(macro);
    }
}

static void free_source(void *data) {
    Source *source = data;
    g_array_unref(source->tokens);
    g_array_unref(source->declared);
    g_free(source);
}

Tokens *sources_join(Strings *strings, const GArray *files) {
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(free_source);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GHashTable) includers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < files->len; i++) {
        const SourceFile *file = &g_array_index(files, SourceFile, i);
        if (file->is_header || !sources_is_compiled(file->name))
            continue;
        Source *source = g_new(Source, 1);
        Tokens *tokens = lex_source(strings, file->label, file->text);
        *source = (Source){file, tokens, find_declared(strings, tokens_span(tokens))};
        g_ptr_array_add(sources, source);
    }
    Joiner joiner = {strings, files, sources, includers, open, tokens_new()};
    FOR_EACH (const Source, source, sources) {
        g_autoptr(Tokens) tokens = set_apart(&joiner, source);
        const SourceFile *file = source->file;
        g_autoptr(Tokens) definitions =
            lex_source(strings, file->label, file->definitions ? file->definitions : "");
        tokens_add_span(joiner.out, tokens_span(definitions));
        splice(&joiner, source, tokens_span(tokens));
        end_macros(&joiner, tokens_span(definitions));
        if (source != sources->pdata[sources->len - 1])
            end_macros(&joiner, tokens_span(tokens));
    }
    return joiner.out;
}
