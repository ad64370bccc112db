// %set NAME = VALUE: runs the declaration of NAME again, with VALUE for its initialiser. That keeps
// the type, and works for constants and macros, which an assignment cannot change.
#include "kernel/magics/magic.h"
#include "kernel/source/cell/lexer.h"

// What a name holds, as far as a value from a command line could be mistaken for it.
typedef enum { HOLDS_OTHER, HOLDS_TEXT, HOLDS_TRUTH } Content;

static Span old_value(const Item *item) {
    if (item->kind == ITEM_MACRO)
        return item->macro->body;
    Span initializer = item->declaration.first.initializer;
    if (initializer.begin == initializer.end)
        return initializer;
    return token_is(initializer.begin, "=") ? (Span){initializer.begin + 1, initializer.end}
                                            : span_inside(initializer.begin);
}

// All of a declaration but its initialiser.
static char *head_of(const Item *item) {
    return span_text((Span){item_span(item).begin, item->declaration.first.all.end});
}

static bool is_string(const Token *token) {
    return token->kind == TOKEN_STRING && g_str_has_suffix(token->text, "\"");
}

static bool takes_type_from_value(const Item *item) {
    return item->kind == ITEM_MACRO || declaration_has(&item->declaration, "auto");
}

static Content content_of(const Item *item) {
    const char *compiled = item->value ? item->value->type : NULL;
    if (!compiled && takes_type_from_value(item)) {
        const Token *first = old_value(item).begin;
        if (token_in(first, "true false"))
            return HOLDS_TRUTH;
        return is_string(first) ? HOLDS_TEXT : HOLDS_OTHER;
    }
    g_autofree char *type = compiled ? g_strdup(compiled) : head_of(item);
    if (g_regex_match_simple("\\b(basic_)?string(_view)?\\b|(?<!signed )\\bchar\\b.*[*[]", type, 0,
                             0))
        return HOLDS_TEXT;
    return g_regex_match_simple("\\bbool\\b", type, 0, 0) ? HOLDS_TRUTH : HOLDS_OTHER;
}

// C++ would make true of "false", and a character or a null pointer of a number.
static bool fit_literal(const char *name, Content content, Token *literal, Error *err) {
    if (content == HOLDS_TRUTH && is_string(literal)) {
        bool is_true = g_ascii_strcasecmp(literal->text, "\"true\"") == 0;
        if (!is_true && g_ascii_strcasecmp(literal->text, "\"false\"") != 0)
            return error_set(err, ERROR_USAGE, "%%set: %s is true or false, not %s", name,
                             literal->text);
        literal->text = is_true ? "true" : "false";
    }
    if (content == HOLDS_TEXT && (literal->kind == TOKEN_NUMBER || token_in(literal, "true false")))
        return error_set(err, ERROR_USAGE,
                         "%%set: %s holds text, so its value needs quotes. With papermill, give it "
                         "by -r in place of -p",
                         name);
    return true;
}

// The literals in a call or a subscript are its own business.
static bool fit_literals(const Item *item, Span value, Error *err) {
    Content content = content_of(item);
    for (const Token *token = value.begin; token < value.end;) {
        if (!fit_literal(item_name(item), content, (Token *)token, err))
            return false;
        token = token_is(token, "{") ? token + 1 : token_skip(token);
    }
    return true;
}

// A whole number stays as it is, for #if.
static bool is_fraction(Span body) {
    const Token *last = body.end - 1;
    return body.begin < body.end && last->kind == TOKEN_NUMBER &&
           g_regex_match_simple("^[0-9']*[.eE]", last->text, 0, 0);
}

// Braces make the compiler refuse a value that the type cannot hold.
static char *redeclaration(const Item *item, Span value) {
    g_autofree char *text = span_text(value);
    g_autofree char *list =
        token_is(value.begin, "{") ? g_strdup(text) : g_strdup_printf("{%s}", text);
    g_autofree char *old = span_text(old_value(item));
    g_autofree char *typed = g_strdup_printf("decltype(%s)%s", old, list);
    if (item->kind == ITEM_MACRO)
        return g_strdup_printf("#define %s %s", item_name(item),
                               is_fraction(item->macro->body) ? typed : text);
    g_autofree char *head = head_of(item);
    if (!takes_type_from_value(item))
        return g_strdup_printf("%s%s;", head, list);
    return g_strdup_printf("%s = %s;", head, is_string(old_value(item).begin) ? text : typed);
}

static const Item *find_top_level(const Scope *scope, const char *name) {
    const Item *found = NULL;
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items)
        if (!*item->enclosure.path && item->kind != ITEM_UNDEF && !item->is_prototype)
            found = item;
    return found;
}

static bool can_set(const Item *item) {
    if (item->kind == ITEM_MACRO)
        return !item->macro->is_function_like;
    return !item->is_array && (item->kind == ITEM_VARIABLE || item->kind == ITEM_CONSTANT ||
                               item->kind == ITEM_DEVICE_VARIABLE);
}

static char *first_declaration(const char *name, Span value, Error *err) {
    if (token_is(value.begin, "{")) {
        error_set(err, ERROR_USAGE, "%%set: a list needs a type, so declare %s first", name);
        return NULL;
    }
    g_autofree char *text = span_text(value);
    return g_strdup_printf("auto %s = %s;", name, text);
}

static char *code_for(const Scope *scope, const char *name, Span value, Error *err) {
    const Item *item = find_top_level(scope, name);
    if (!item)
        return first_declaration(name, value, err);
    if (!can_set(item)) {
        error_set(err, ERROR_USAGE, "%%set: %s is not a variable, a constant or a plain macro",
                  name);
        return NULL;
    }
    return fit_literals(item, value, err) ? redeclaration(item, value) : NULL;
}

bool magic_set(const Invocation *call, Error *err) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, call->request->label, call->line);
    Span line = tokens_span(tokens);
    if (line.end > line.begin && token_is(line.end - 1, ";"))
        line.end--;
    if (line.end - line.begin < 3 || !token_is_identifier(line.begin) ||
        !token_is(line.begin + 1, "="))
        return magic_misused(call, err);
    Span value = {line.begin + 2, line.end};
    g_autofree char *code = code_for(call->request->notebook->scope, line.begin->text, value, err);
    return code && magic_run_instead(call, code, err);
}
