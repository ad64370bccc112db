#include "kernel/cell/quotes.h"

#include <string.h>

#include "kernel/cell/array_magic.h"
#include "kernel/cell/lexer.h"

typedef struct {
    const char *curly;
    char straight;
} Quote;

static const Quote quotes[] = {{"“", '"'}, {"”", '"'}, {"„", '"'}, {"‘", '\''}, {"’", '\''}};

// A string that has lost its closing quote may have a curly one in its place.
static bool is_closed_string(const Token *token) {
    const char *opener = token->kind == TOKEN_STRING ? strpbrk(token->text, "\"'") : NULL;
    return opener && strrchr(opener, *opener) != opener;
}

static const Quote *find_in_word(const Token *token) {
    const char *at = is_closed_string(token) ? NULL : strchr(token->text, '\xE2');
    for (; at; at = strchr(at + 1, '\xE2'))
        for (size_t i = 0; i < G_N_ELEMENTS(quotes); i++)
            if (g_str_has_prefix(at, quotes[i].curly))
                return &quotes[i];
    return NULL;
}

static const Quote *find_in_token(Strings *strings, const Token *token) {
    if (token->kind != TOKEN_DIRECTIVE && token->kind != TOKEN_MAGIC)
        return find_in_word(token);
    if (!token_is_directive(token, "include define") && !array_magic_is(token))
        return NULL;
    g_autoptr(Tokens) inside = lex_inside(strings, token);
    Span words = tokens_span(inside);
    const Quote *quote = NULL;
    for (const Token *word = words.begin; word < words.end && !quote; word++)
        quote = find_in_word(word);
    return quote;
}

bool quotes_check(Strings *strings, Span span, Error *err) {
    int conditionals = 0;
    for (const Token *token = span.begin; token < span.end; token++) {
        conditionals += token_conditional_step(token);
        const Quote *quote = conditionals == 0 ? find_in_token(strings, token) : NULL;
        if (quote)
            return error_set(err, ERROR_COMPILE,
                             "%s:%d: %s is a curly quote, as web pages write them; replace it, and "
                             "any others, with a straight %c\n  %s:%d",
                             token->label, token->line, quote->curly, quote->straight, token->label,
                             token->line);
    }
    return true;
}
