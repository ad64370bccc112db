// statement.h: cuts PTX text into statements, and those into tokens. It accepts any bytes:
//
//   statement = "{" | "}" | word ":"               scopes and labels
//             | line-directive ... newline          .version .target .address_size .file .loc
//             | ".section" ... "}"
//             | token* ";"                          declarations and instructions
//             | token* before "{"                   a function's heading
//   token     = word | string | any other character
//
// A word runs over letters, digits, "_$." and "::", and may start with "%". So "ld.global.u32" and
// "0xFF" are one each; but one that starts with a dot ends at the next, so ".reg.b32" is two.
// In an initialiser, a run of decimal numbers such as "0, 12, 7" is one token, since a library's
// tables have a million.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *start; // In the text being read.
    size_t length;
} PtxToken;

typedef enum {
    PTX_OPEN_SCOPE,
    PTX_CLOSE_SCOPE,
    PTX_DECLARATION, // Starts with a directive and ends with ";".
    PTX_INSTRUCTION,
    PTX_LABEL_DEFINITION,
    PTX_OTHER,
} PtxStatementKind;

// `kind`, `tokens` and `depth` describe the statement last read.
typedef struct {
    const char *next;
    PtxStatementKind kind;
    GArray *tokens; // Of PtxToken; never empty.
    int depth;      // Scopes open after it.
} PtxReader;

PtxReader ptx_reader_open(const char *text); // Borrows `text`.
void ptx_reader_close(PtxReader *reader);
bool ptx_reader_next(PtxReader *reader); // False at the end of the text.
// An empty token past either end of the statement.
static inline PtxToken ptx_reader_token(const PtxReader *reader, size_t index) {
    return index < reader->tokens->len ? g_array_index(reader->tokens, PtxToken, index)
                                       : (PtxToken){"", 0};
}

// Reading is mostly this, and mostly the first character decides.
static inline bool ptx_token_is(PtxToken token, const char *text) {
    return (token.length == 0 || *token.start == *text) && strlen(text) == token.length &&
           memcmp(token.start, text, token.length) == 0;
}
