#include "kernel/source/cell/mentions.h"

#include "kernel/source/cell/lexer.h"

typedef struct {
    const char *name;
    int depth;
    bool in_header; // From parentheses that have closed: it lasts for the one body that follows.
} Local;

typedef struct {
    Span span;
    int depth;
    int list_depth; // Of the declaration whose commas are followed by more names; else -1.
    GArray *locals;
    GHashTable *counts; // From a name to how many locals have it.
    // Up to here no list starts at this depth, which saves a search for each parameter.
    const Token *listless_end;
    int listless_depth;
} Scanner;

Mentions *mentions_new(void) {
    Mentions *mentions = g_new(Mentions, 1);
    *mentions =
        (Mentions){g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal), strings_new()};
    return mentions;
}

void mentions_free(Mentions *mentions) {
    g_ptr_array_unref(mentions->names);
    g_hash_table_unref(mentions->flags);
    g_string_chunk_free(mentions->strings);
    g_free(mentions);
}

MentionFlags mentions_of(const Mentions *mentions, const char *name) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(mentions->flags, name));
}

void mentions_add(Mentions *mentions, const char *name, MentionFlags flags) {
    MentionFlags before = mentions_of(mentions, name);
    if (!before) {
        name = strings_copy(mentions->strings, name, -1);
        g_ptr_array_add(mentions->names, (void *)name);
    }
    g_hash_table_insert(mentions->flags, (void *)name, GUINT_TO_POINTER(before | flags));
}

static const Token *before(const Scanner *scanner, const Token *token) {
    static const Token none = {0};
    return token > scanner->span.begin && token != &none ? token - 1 : &none;
}

static bool is_declared_at(const Scanner *scanner, const Token *name) {
    if (!token_in(name + 1, "= ; , ) [ { : >"))
        return false;
    const Token *type = before(scanner, name);
    bool is_indirect = false;
    for (; token_in(type, "* & && const __restrict__"); type = before(scanner, type))
        is_indirect = true;
    if (token_is(type, ","))
        return scanner->list_depth == scanner->depth;
    const Token *earlier = before(scanner, type);
    if (token_in(type, "class typename"))
        return token_in(earlier, "< ,");
    if (token_is(earlier, "extern"))
        return false;
    if (token_is_builtin_type(type))
        return true;
    return token_is_identifier(type) &&
           (!is_indirect || token_in(earlier, "const struct") || token_is(name + 1, "="));
}

static void count_local(Scanner *scanner, const char *name, int change) {
    int count = GPOINTER_TO_INT(g_hash_table_lookup(scanner->counts, name)) + change;
    g_hash_table_insert(scanner->counts, (void *)name, GINT_TO_POINTER(count));
}

static void end_locals(Scanner *scanner) {
    for (GArray *locals = scanner->locals; locals->len > 0; locals->len--) {
        const Local *last = &g_array_index(locals, Local, locals->len - 1);
        if (last->depth < scanner->depth + !last->in_header)
            return;
        count_local(scanner, last->name, -1);
    }
}

static void keep_locals_for_body(Scanner *scanner) {
    for (guint i = scanner->locals->len; i > 0; i--) {
        Local *local = &g_array_index(scanner->locals, Local, i - 1);
        if (local->depth <= scanner->depth)
            return;
        *local = (Local){local->name, scanner->depth, true};
    }
}

static bool is_shift(const Token *token) {
    return token_in(token, "< >") && token_is(token + 1, token->text);
}

// Whether a semicolon ends the declaration of `name`, with no template's commas on the way.
static bool starts_list(Scanner *scanner, const Token *name) {
    if (name < scanner->listless_end && scanner->depth == scanner->listless_depth)
        return false;
    const Token *end = token_find(name, "; < >");
    while (is_shift(end))
        end = token_find(end + 2, "; < >");
    if (end < scanner->span.end && token_is(end, ";"))
        return true;
    if (name >= scanner->listless_end) {
        scanner->listless_end = end;
        scanner->listless_depth = scanner->depth;
    }
    return false;
}

static MentionFlags classify(Scanner *scanner, const Token *name) {
    const Token *previous = before(scanner, name);
    if (token_in(previous, ". ->") && !token_is(before(scanner, previous), ")"))
        return MENTION_MEMBER; // After `)`, the arrow may lead to a return type.
    if (token_is(previous, "."))
        return MENTION_MEMBER;
    if (token_is(previous, "::"))
        return token_is(before(scanner, previous), "std") ? MENTION_MEMBER : MENTION_QUALIFIED;
    if (is_declared_at(scanner, name)) {
        Local local = {name->text, scanner->depth, false};
        g_array_append_val(scanner->locals, local);
        count_local(scanner, name->text, 1);
        // Parameters and template parameters have a type after each comma.
        if (scanner->list_depth < 0 && starts_list(scanner, name))
            scanner->list_depth = scanner->depth;
    }
    return g_hash_table_lookup(scanner->counts, name->text) ? MENTION_BOUND : MENTION_FREE;
}

static void scan_directive(Mentions *mentions, const Token *directive) {
    g_autoptr(Tokens) inside = lex_inside(mentions->strings, directive);
    for (const Token *token = token_skip(tokens_span(inside).begin); token->kind; token++)
        if (token_is_identifier(token))
            mentions_add(mentions, token->text,
                         token_is_directive(directive, "if ifdef ifndef elif") ? MENTION_TESTED
                                                                               : MENTION_FREE);
}

void mentions_scan(Mentions *mentions, Span span) {
    g_autoptr(GArray) locals = g_array_new(FALSE, FALSE, sizeof(Local));
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    Scanner scanner = {span, 0, -1, locals, counts, span.begin, 0};
    for (const Token *token = span.begin; token < span.end; token++) {
        scanner.depth += token_opens(token) - token_closes(token);
        if (scanner.depth < scanner.list_depth + token_is(token, ";"))
            scanner.list_depth = -1;
        if (token->kind == TOKEN_DIRECTIVE)
            scan_directive(mentions, token);
        else if (token_is_identifier(token))
            mentions_add(mentions, token->text, classify(&scanner, token));
        else if (token_is(token, ")"))
            keep_locals_for_body(&scanner);
        else if (token_in(token, "; }"))
            end_locals(&scanner);
    }
}
