// pasted_text.h: what copying from a web page or from Windows adds to a cell, unseen.
#pragma once

// The cell without a byte order mark at its start or a CR before a newline, and with plain spaces
// for the non-breaking ones in magic and shell lines, outside quotes. In C++ the lexer takes those
// for spaces. Every line keeps its number.
char *pasted_text_tidy(const char *text);
