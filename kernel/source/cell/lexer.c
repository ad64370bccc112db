// token     = directive | magic | name | number | string | punctuator
// directive = '#' first on its line, to the end of the line
// magic     = '%' letter | '%%' | '!', first on its line, where a statement could start
// Comments, line splices and the invisible characters that web pages add count as white space.
#include "kernel/source/cell/lexer.h"

#include <string.h>

typedef enum { GROUP_PLAIN, GROUP_BLOCK, GROUP_CONDITION } Group;

typedef struct {
    Strings *strings;
    const char *label, *text;
    bool has_lines; // Directives exist.
    bool has_magics;
    GByteArray *groups; // The open brackets.
    bool at_statement;
    Token previous; // Directives aside.
} Lexer;

static size_t blank_length(const char *at) {
    static const char *const blanks[] = {"\xC2\xA0",     "\xEF\xBB\xBF", "\xE2\x80\x8B",
                                         "\xE2\x80\xAF", "\xE2\x80\x83", "\xE3\x80\x80",
                                         "\\\n",         "\\\r\n"};
    if (*at && strchr(" \t\r\f\v", *at))
        return 1;
    for (size_t i = 0; (*at & 0x80 || *at == '\\') && i < G_N_ELEMENTS(blanks); i++)
        if (strncmp(at, blanks[i], strlen(blanks[i])) == 0)
            return strlen(blanks[i]);
    return 0;
}

static const char *skip_line(const char *at) {
    while (*at && *at != '\n')
        at += MAX(blank_length(at), 1);
    return at;
}

// An unclosed comment is no comment: it is a token, and so can be reported.
static const char *skip_comment(const char *at) {
    if (at[0] == '/' && at[1] == '/')
        return skip_line(at);
    const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at;
}

// Stops at the end of a line.
static const char *skip_blanks(const char *at) {
    for (const char *before = NULL; at != before;) {
        before = at;
        at = skip_comment(at + blank_length(at));
    }
    return at;
}

static bool is_name_byte(const char *at) {
    return g_ascii_isalnum(*at) || *at == '_' || *at == '$' || (*at & 0x80 && !blank_length(at));
}

static const char *skip_name(const char *at) {
    while (is_name_byte(at))
        at++;
    return at;
}

static const char *skip_number(const char *at) {
    for (at++; is_name_byte(at) || *at == '.' || (*at == '\'' && g_ascii_isalnum(at[1])) ||
               ((*at == '+' || *at == '-') && strchr("eEpP", at[-1]));)
        at++;
    return at;
}

static const char *skip_quoted(const char *at) {
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += *at == '\\' && at[1] ? MAX(blank_length(at), 2) : 1;
    return *at == quote ? at + 1 : at;
}

static const char *skip_raw_string(const char *at) {
    size_t length = strcspn(at + 1, "( \n");
    g_autofree char *closer = g_strdup_printf(")%.*s\"", (int)MIN(length, 16), at + 1);
    const char *end = strstr(at, closer);
    return end ? end + strlen(closer) : at + strlen(at);
}

static const char *skip_punctuator(const char *at) {
    static const char *const long_ones[] = {
        "...", "::", "->", "##", "==", "!=", "<=", ">=", "&&", "||",
        "++",  "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="};
    if (at[0] == '/' && at[1] == '*')
        return at + strlen(at);
    for (size_t i = 0; i < G_N_ELEMENTS(long_ones); i++)
        if (strncmp(at, long_ones[i], strlen(long_ones[i])) == 0)
            return at + strlen(long_ones[i]);
    return at + 1;
}

static const char *skip_plain_token(const char *at, TokenKind *kind) {
    if (g_ascii_isdigit(*at) || (*at == '.' && g_ascii_isdigit(at[1]))) {
        *kind = TOKEN_NUMBER;
        return skip_number(at);
    }
    const char *end = skip_name(at);
    if (*end == '"' || *end == '\'') {
        g_autofree char *prefix = g_strndup(at, (size_t)(end - at));
        *kind = TOKEN_STRING;
        if (*end == '"' && word_in(prefix, "R LR uR UR u8R"))
            return skip_raw_string(end);
        if (end == at || word_in(prefix, "L u U u8"))
            return skip_quoted(end);
    }
    *kind = end > at ? TOKEN_NAME : TOKEN_PUNCT;
    return end > at ? end : skip_punctuator(at);
}

// To the end of the last token on the line. With `through_groups`, an open bracket carries it on.
static const char *skip_code_line(const char *at, bool through_groups) {
    const char *end = at;
    for (int depth = 0; *at && (*at != '\n' || depth > 0); at = skip_blanks(at)) {
        TokenKind kind;
        if (through_groups)
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        at = *at == '\n' ? at + 1 : (end = skip_plain_token(at, &kind));
    }
    return end;
}

static bool starts_magic(const char *at) {
    return (at[0] == '!' && at[1] != '=') ||
           (at[0] == '%' && (g_ascii_isalpha(at[1]) || at[1] == '%'));
}

static const char *skip_token(const Lexer *lexer, const char *at, bool first, TokenKind *kind) {
    if (first && lexer->has_lines && *at == '#') {
        *kind = TOKEN_DIRECTIVE;
        return skip_code_line(at, false);
    }
    if (first && lexer->has_magics && lexer->at_statement && starts_magic(at)) {
        *kind = TOKEN_MAGIC;
        bool is_array = strncmp(at, "%array", 6) == 0 && !is_name_byte(at + 6);
        return is_array ? skip_code_line(at, true) : skip_line(at);
    }
    return skip_plain_token(at, kind);
}

static Group group_opened_by(const Lexer *lexer, const Token *token) {
    if (token_is(token, "(") && token_in(&lexer->previous, "if for while"))
        return GROUP_CONDITION;
    if (token_is(token, "{") && (lexer->at_statement || token_in(&lexer->previous, ") try :")))
        return GROUP_BLOCK;
    return GROUP_PLAIN;
}

static void track_statements(Lexer *lexer, const Token *token) {
    GByteArray *groups = lexer->groups;
    guint8 innermost = groups->len ? groups->data[groups->len - 1] : GROUP_BLOCK;
    if (token_opens(token)) {
        guint8 group = group_opened_by(lexer, token);
        g_byte_array_append(groups, &group, 1);
        lexer->at_statement = group == GROUP_BLOCK;
    } else if (token_closes(token) && groups->len > 0) {
        g_byte_array_set_size(groups, groups->len - 1);
        lexer->at_statement = innermost != GROUP_PLAIN || (token_is(token, "}") && !groups->len);
    } else {
        lexer->at_statement = innermost == GROUP_BLOCK &&
                              (token->kind == TOKEN_MAGIC || token_in(token, "; else do"));
    }
    lexer->previous = *token;
}

static int count_lines(const char *at, const char *end) {
    int count = 0;
    for (; at < end; at++)
        count += *at == '\n';
    return count;
}

// Directives reach the compilers as text, so their odd blanks become plain ones.
static const char *copy_directive(Strings *strings, const char *at, const char *end) {
    char *text = (char *)strings_copy(strings, at, end - at);
    for (char *byte = text; *byte; byte++) {
        if (*byte == '"')
            byte = (char *)skip_quoted(byte) - 1;
        else if (*byte & 0x80)
            memset(byte, ' ', blank_length(byte));
    }
    return text;
}

static Tokens *lex(Lexer lexer, int line) {
    g_autoptr(GByteArray) groups = lexer.groups = g_byte_array_new();
    lexer.at_statement = true;
    Tokens *tokens = tokens_new();
    for (const char *end = lexer.text;;) {
        bool first = tokens->len == 0;
        const char *at = skip_blanks(end);
        for (; *at == '\n'; at = skip_blanks(at + 1))
            first = true;
        if (!*at)
            return tokens;
        line += count_lines(end, at);
        Token token = {.sides = SIDE_BOTH,
                       .spaced = at > end || first,
                       .line = line,
                       .offset = (size_t)(at - lexer.text),
                       .label = lexer.label};
        end = skip_token(&lexer, at, first, &token.kind);
        token.text = token.kind == TOKEN_DIRECTIVE ? copy_directive(lexer.strings, at, end)
                                                   : strings_copy(lexer.strings, at, end - at);
        line += count_lines(at, end);
        tokens_add(tokens, &token);
        if (lexer.has_magics && token.kind != TOKEN_DIRECTIVE)
            track_statements(&lexer, &token);
    }
}

Tokens *lex_cell(Strings *strings, const char *label, const char *text) {
    label = strings_copy(strings, label, -1);
    return lex((Lexer){strings, label, text, .has_lines = true, .has_magics = true}, 1);
}

Tokens *lex_source(Strings *strings, const char *label, const char *text) {
    return lex((Lexer){strings, strings_copy(strings, label, -1), text, .has_lines = true}, 1);
}

Tokens *lex_inside(Strings *strings, const Token *line) {
    return lex((Lexer){.strings = strings, .label = line->label, .text = line->text + 1},
               line->line);
}

// With a space after it, a token that is whole still ends where it did.
bool lex_is_unclosed(const Token *token) {
    if (token->kind != TOKEN_STRING)
        return token->kind == TOKEN_PUNCT && g_str_has_prefix(token->text, "/*");
    g_autofree char *spaced = g_strconcat(token->text, " ", NULL);
    TokenKind kind;
    return *skip_plain_token(spaced, &kind) == '\0';
}

void tokens_add_code(Tokens *tokens, Strings *strings, const Token *at, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(Tokens) code =
        lex((Lexer){strings, at->label, text, .has_lines = text[0] == '#'}, at->line);
    for (guint i = 0; i < code->len; i++) {
        Token *token = &g_array_index(code, Token, i);
        token->offset = at->offset;
        token->sides = at->sides;
    }
    tokens_add_span(tokens, tokens_span(code));
}
