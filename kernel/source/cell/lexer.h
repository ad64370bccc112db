// lexer.h: text to tokens. Any bytes are accepted; what is wrong with them is a compiler's to say.
#pragma once
#include "kernel/source/cell/token.h"

// A cell: `%magic` and `!shell` lines are tokens wherever a statement could start.
Tokens *lex_cell(Strings *strings, const char *label, const char *text);
// A header, or any other plain C++.
Tokens *lex_source(Strings *strings, const char *label, const char *text);
// What follows the `#` of a directive or the `%` of a magic.
Tokens *lex_inside(Strings *strings, const Token *line);
// Whether the token is a comment, a string or a character that has lost its end.
bool lex_is_unclosed(const Token *token);

// Appends generated code, placed at the position of `at`.
void tokens_add_code(Tokens *tokens, Strings *strings, const Token *at, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
