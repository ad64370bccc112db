#include "kernel/source/unit/sized_arrays.h"

#include "kernel/source/cell/lexer.h"
#include "kernel/source/unit/emission.h"

bool sized_arrays_include(const Part *part) {
    const Token *bracket = part->item->declaration.first.name + 1;
    if (part->is_spelled || part->item->kind != ITEM_VARIABLE || !token_is(bracket, "["))
        return false;
    Span size = span_inside(bracket);
    FOR_EACH (const Part, needed, part->needs) {
        const Item *item = needed->item;
        bool is_run =
            item->kind == ITEM_VARIABLE ||
            (item->kind == ITEM_FUNCTION && !declaration_has(&item->declaration, "constexpr"));
        if (is_run && span_has(size, item_name(item)) && !span_has(size, "sizeof"))
            return true;
        FOR_EACH (const Item, macro, part->uses->macros)
            if (is_run && macro->macro && span_has(size, item_name(macro)) &&
                span_has(macro->macro->body, item_name(item)))
                return true;
    }
    return false;
}

// Where `sizeof a` or `sizeof(a)` ends, or NULL if this is no such thing.
static const Token *skip_size(const Token *token, const char *name) {
    if (!token_is(token, "sizeof"))
        return NULL;
    bool is_enclosed = token_is(token + 1, "(");
    const Token *end = token_skip(token + 1);
    bool is_whole = token_is(token + 1 + is_enclosed, name) && end == token + (is_enclosed ? 4 : 2);
    return is_whole && !token_in(end, "[ ->") ? end : NULL;
}

static bool is_magics_operand(Span view, const Token *token, const char *name) {
    return token - view.begin >= 6 && token_is(token, name) && token_in(token + 1, ", )") &&
           token_is(token - 4, "operand") && token_is(token - 6, "icuda");
}

// A variable's head stays as it is, so that its outline still holds.
static Tokens *rewrite(Strings *strings, const Part *user, const Part *array) {
    const char *name = item_name(array->item);
    Tokens *out = tokens_new();
    Span view = tokens_span(user->view);
    bool is_statement = user->item->kind == ITEM_STATEMENT;
    bool is_in_value = user->item->kind == ITEM_RESULT;
    for (const Token *token = view.begin, *end; token < view.end; token = end ? end : token + 1) {
        if (user->item->kind == ITEM_VARIABLE)
            is_in_value |= token->text == user->item->declaration.first.all.end->text;
        if ((end = is_in_value ? skip_size(token, name) : NULL)) {
            tokens_add_code(out, strings, token,
                            "(sizeof(icuda_v%d::icuda_item) * icuda_v%d::icuda_length)",
                            array->number, array->number);
            continue;
        }
        if (is_statement && is_magics_operand(view, token, name))
            tokens_add_code(out, strings, token, "icuda_v%d::", array->number);
        tokens_add(out, token);
    }
    return out;
}

void sized_arrays_rewrite(Reach *reach) {
    FOR_EACH (Part, user, reach->parts) {
        FOR_EACH (const Part, needed, user->needs) {
            if (!reach_runs(reach, user) || !reach_runs(reach, needed) ||
                !emission_brings_in(user, needed) || !sized_arrays_include(needed) ||
                mentions_of(user->uses->mentions, item_name(needed->item)) & MENTION_BOUND)
                continue;
            g_autoptr(Tokens) old = user->view;
            user->view = rewrite(reach->strings, user, needed);
        }
    }
}
