#include "kernel/source/unit/returns.h"

static Returns find_in_span(Span span) {
    Returns found = RETURNS_NEVER;
    for (const Token *token = span.begin; token < span.end; token++) {
        if (!token_is(token, "return"))
            continue;
        if (token + 1 == span.end || token_is(token + 1, ";")) // A macro may leave out the `;`.
            return RETURNS_BARE;
        found = RETURNS_STATUS;
    }
    return found;
}

Returns returns_find(const Part *statement) {
    Returns found = find_in_span(tokens_span(statement->view));
    FOR_EACH (const Item, macro, statement->uses->macros) {
        Returns inside = macro->macro ? find_in_span(macro->macro->body) : RETURNS_NEVER;
        found = MAX(found, inside);
    }
    return found;
}
