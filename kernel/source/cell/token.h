// token.h: C++ tokens that remember where they were typed, and ways to step over them.
#pragma once
#include <glib.h>
#include <stdbool.h>

// A store of strings that are all freed with it. Tokens keep their text in one.

typedef GStringChunk Strings;

Strings *strings_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Strings, g_string_chunk_free)

// `length` is -1 for the whole of `text`.
const char *strings_copy(Strings *strings, const char *text, gssize length);
const char *strings_printf(Strings *strings, const char *format, ...) G_GNUC_PRINTF(2, 3);
// `text` as a C string literal.
const char *strings_quote(Strings *strings, const char *text);

typedef enum {
    TOKEN_END,
    TOKEN_NAME, // Keywords too.
    TOKEN_NUMBER,
    TOKEN_STRING,    // Character literals too.
    TOKEN_PUNCT,     // `<` and `>` never pair up, so `>>` is two tokens.
    TOKEN_DIRECTIVE, // A whole preprocessor line.
    TOKEN_MAGIC,     // A whole `%magic` or `!shell` line.
} TokenKind;

// The two compilations of CUDA source. A set of them is a mask.
typedef enum { SIDE_HOST = 1, SIDE_DEVICE = 2, SIDE_BOTH = 3 } Side;

typedef struct {
    TokenKind kind;
    Side sides;            // Where no top-level conditional hides it.
    bool spaced;           // White space or a comment comes before it.
    bool includes_library; // An #include of a large library's header; see library.h.
    int line;
    size_t offset;     // In the text that it came from.
    const char *text;  // NULL for TOKEN_END.
    const char *label; // "In[3]", or a header's name.
} Token;

typedef struct {
    const Token *begin, *end;
} Span;

// A growing run of tokens that always has a TOKEN_END after it.
typedef GArray Tokens;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tokens, g_array_unref)
Tokens *tokens_new(void);
Span tokens_span(const Tokens *tokens);
void tokens_add(Tokens *tokens, const Token *token);
void tokens_add_span(Tokens *tokens, Span span);

// Visits each element of a GPtrArray, which may be NULL.
#define FOR_EACH(Type, element, array)                                                             \
    for (Type **element##_at = (array) ? (Type **)(array)->pdata : NULL, *element;                 \
         element##_at && element##_at < (Type **)(array)->pdata + (array)->len &&                  \
         (element = *element##_at);                                                                \
         element##_at++)

bool token_is(const Token *token, const char *text);
// `words` is a list with single spaces between.
bool token_in(const Token *token, const char *words);
bool word_in(const char *word, const char *words);
extern const char token_keywords[]; // Such a list, with CUDA's and GCC's too.
bool token_is_keyword(const Token *token);
bool token_is_identifier(const Token *token);
bool token_is_builtin_type(const Token *token); // `unsigned`, `float`, `auto`...
// The directive's name is one of `words`, as in token_is_directive(t, "if ifdef").
bool token_is_directive(const Token *token, const char *words);
// 1 if it opens a conditional, -1 for #endif, and else 0.
int token_conditional_step(const Token *token);
// It is a line of the magic `name`, as in token_is_magic(t, "%seed").
bool token_is_magic(const Token *token, const char *name);
// Of the name that a magic's line starts with, which is `!` for a shell line.
size_t magic_name_length(const char *line);
bool token_is_triple(const Token *token, const char *angle); // As in `<<<`.
bool token_opens(const Token *token);
bool token_closes(const Token *token);

// The next token that counts for bracket matching: of a conditional that was left to the compilers,
// that is one branch alone.
const Token *token_next_counted(const Token *token);
// The token after this one, or after the whole group if it opens one. Stays at TOKEN_END.
const Token *token_skip(const Token *token);
// The token after the `>` that matches this `<`, or NULL if it cannot open template arguments.
const Token *token_skip_angles(const Token *token);
// As token_skip, and past a name's template arguments too, so that their commas are not met.
const Token *token_skip_with_angles(const Token *token);
// The token after the next `;` outside brackets, or where the enclosing group or the tokens end.
const Token *token_skip_past_semicolon(const Token *token);
// The first of `words` outside brackets, or where the enclosing group or the tokens end.
const Token *token_find(const Token *token, const char *words);
// The opener of the brackets or template arguments that `closer` ends, or `begin`.
const Token *token_find_opener(const Token *begin, const Token *closer);

Span span_inside(const Token *opener); // Between a bracket and its partner.
bool span_has(Span span, const char *words);
bool span_is_balanced(Span span); // It closes each bracket that it opens, and no other.
// Whether they read the same. The kernels of %array lines count as one name.
bool spans_are_alike(Span a, Span b);
char *span_text(Span span); // On one line, spaced as it was typed.
