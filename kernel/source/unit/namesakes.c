#include "kernel/source/unit/namesakes.h"

#include <string.h>

static bool only_calls(Span span, const char *name) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_is(token, name) && !token_is(token + 1, "("))
            return false;
    return true;
}

static bool is_plainly_uncallable(const Reach *reach, const Item *variable) {
    const char *type = item_type(variable), *last_word = strrchr(type, ' ');
    return variable->cell != reach->cell &&
           (word_in(last_word ? last_word + 1 : type, "bool char short int long float double") ||
            g_str_has_suffix(type, "*") || g_str_has_prefix(type, "std::chrono::"));
}

bool namesakes_mean_function(const Reach *reach, const Part *part, const Item *newest,
                             const Item *meant) {
    const char *name = item_name(newest);
    if (newest->kind != ITEM_VARIABLE || *newest->enclosure.path || *part->item->enclosure.path ||
        (mentions_of(part->uses->mentions, name) & (MENTION_FREE | MENTION_BOUND)) != MENTION_FREE)
        return false;
    if (meant && !is_plainly_uncallable(reach, meant))
        return false;
    FOR_EACH (const Item, macro, part->uses->macros)
        if (macro->macro && !only_calls(macro->macro->body, name))
            return false;
    return only_calls(tokens_span(part->view), name);
}
