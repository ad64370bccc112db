#include "kernel/source/cell/typography.h"

#include <string.h>

#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/lexer.h"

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

bool typography_check(Strings *strings, Span span, Error *err) {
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
