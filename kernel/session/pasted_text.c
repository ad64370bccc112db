#include "kernel/session/pasted_text.h"

#include <string.h>

#include "kernel/source/cell/lexer.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static const char *const unbreaking_spaces[] = {"\xC2\xA0", "\xE2\x80\xAF"};

static char *with_plain_line_ends(const char *text) {
    char *plain = g_malloc(strlen(text) + 1), *end = plain;
    for (; *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            *end++ = *text;
    *end = '\0';
    return plain;
}

static size_t unbreaking_space_length(const char *at) {
    for (size_t i = 0; i < G_N_ELEMENTS(unbreaking_spaces); i++)
        if (strncmp(at, unbreaking_spaces[i], strlen(unbreaking_spaces[i])) == 0)
            return strlen(unbreaking_spaces[i]);
    return 0;
}

static bool has_unbreaking_space(const char *text) {
    for (size_t i = 0; i < G_N_ELEMENTS(unbreaking_spaces); i++)
        if (strstr(text, unbreaking_spaces[i]))
            return true;
    return false;
}

// Returns the end of the line, which a backslash may have continued.
static const char *append_magic_line(GString *tidy, const char *at) {
    for (char quote = 0; *at && *at != '\n';) {
        size_t space = quote ? 0 : unbreaking_space_length(at);
        size_t length = at[0] == '\\' && at[1] && quote != '\'' ? 2 : 1;
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        g_string_append_len(tidy, space ? " " : at, (gssize)length);
        at += space ? space : length;
    }
    return at;
}

static char *with_plain_magic_lines(const char *text) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", text);
    GString *tidy = g_string_new(NULL);
    const char *done = text;
    Span all = tokens_span(tokens);
    for (const Token *token = all.begin; token < all.end; token++) {
        const char *start = text + token->offset;
        if (token->kind != TOKEN_MAGIC || start < done)
            continue;
        g_string_append_len(tidy, done, start - done);
        done = append_magic_line(tidy, start);
        if (g_str_has_prefix(start, "%%writefile")) // What follows is data.
            break;
    }
    return g_string_free(g_string_append(tidy, done), false);
}

char *pasted_text_tidy(const char *text) {
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    g_autofree char *plain = with_plain_line_ends(text);
    return has_unbreaking_space(plain) ? with_plain_magic_lines(plain) : g_steal_pointer(&plain);
}
