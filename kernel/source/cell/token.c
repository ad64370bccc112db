#include "kernel/source/cell/token.h"

#include <string.h>

#include "runtime/shared/text.h"

// Strings

enum { CHUNK_BYTES = 512 };

Strings *strings_new(void) {
    return g_string_chunk_new(CHUNK_BYTES);
}

const char *strings_copy(Strings *strings, const char *text, gssize length) {
    return g_string_chunk_insert_len(strings, text, length);
}

const char *strings_printf(Strings *strings, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return strings_copy(strings, text, -1);
}

const char *strings_quote(Strings *strings, const char *text) {
    g_autofree char *escaped = g_strescape(text, NULL);
    return strings_printf(strings, "\"%s\"", escaped);
}

// Tokens

// Template arguments longer than this are taken for a comparison, which keeps `a < b < c < ...`
// linear.
enum { ANGLES_LIMIT_TOKENS = 2000 };

#define BUILTIN_TYPES                                                                              \
    "int float double void char unsigned long short bool auto signed wchar_t char16_t char32_t "   \
    "__int128 _Float16"

const char token_keywords[] = BUILTIN_TYPES
    " const if for return else while static struct sizeof true false nullptr this new delete do "
    "switch case default break continue goto try catch throw class union enum typedef using "
    "namespace template typename operator public private protected friend virtual explicit inline "
    "extern constexpr volatile mutable register thread_local noexcept decltype alignas alignof asm "
    "static_assert static_cast reinterpret_cast const_cast dynamic_cast typeid and or not xor "
    "__global__ __device__ __host__ __shared__ __constant__ __managed__ __restrict__ __restrict "
    "__forceinline__ __noinline__ __inline__ __inline __launch_bounds__ __cluster_dims__ "
    "__maxnreg__ __grid_constant__ __align__ __attribute__ __asm__ __typeof__ __extension__";

Tokens *tokens_new(void) {
    return g_array_new(TRUE, FALSE, sizeof(Token));
}

Span tokens_span(const Tokens *tokens) {
    const Token *begin = (const Token *)(const void *)tokens->data;
    return (Span){begin, begin + tokens->len};
}

void tokens_add(Tokens *tokens, const Token *token) {
    g_array_append_vals(tokens, token, 1);
}

void tokens_add_span(Tokens *tokens, Span span) {
    if (span.end > span.begin)
        g_array_append_vals(tokens, span.begin, (guint)(span.end - span.begin));
}

static bool slice_in(const char *word, size_t length, const char *words) {
    for (const char *at = words; length > 0 && (at = strchr(at, word[0])); at++)
        if ((at == words || at[-1] == ' ') && strncmp(at, word, length) == 0 &&
            (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

bool word_in(const char *word, const char *words) {
    return slice_in(word, strlen(word), words);
}

bool token_is(const Token *token, const char *text) {
    return token->text && strcmp(token->text, text) == 0;
}

bool token_in(const Token *token, const char *words) {
    return (token->kind == TOKEN_NAME || token->kind == TOKEN_PUNCT) && word_in(token->text, words);
}

bool token_is_keyword(const Token *token) {
    return token->kind == TOKEN_NAME && word_in(token->text, token_keywords);
}

bool token_is_identifier(const Token *token) {
    return token->kind == TOKEN_NAME && !word_in(token->text, token_keywords);
}

bool token_is_builtin_type(const Token *token) {
    return token_in(token, BUILTIN_TYPES);
}

bool token_is_directive(const Token *token, const char *words) {
    if (token->kind != TOKEN_DIRECTIVE)
        return false;
    const char *name = token->text + strspn(token->text, "# \t");
    return slice_in(name, strspn(name, "abcdefghijklmnopqrstuvwxyz"), words);
}

int token_conditional_step(const Token *token) {
    return token_is_directive(token, "if ifdef ifndef") - token_is_directive(token, "endif");
}

size_t magic_name_length(const char *line) {
    return *line == '!' ? 1 : strcspn(line, " \t\r\n;");
}

bool token_is_magic(const Token *token, const char *name) {
    return token->kind == TOKEN_MAGIC &&
           slice_in(token->text, magic_name_length(token->text), name);
}

bool token_is_triple(const Token *token, const char *angle) {
    return token_is(token, angle) && token_is(token + 1, angle) && token_is(token + 2, angle);
}

bool token_opens(const Token *token) {
    return token->kind == TOKEN_PUNCT && strchr("([{", token->text[0]);
}

bool token_closes(const Token *token) {
    return token->kind == TOKEN_PUNCT && strchr(")]}", token->text[0]);
}

// The next of `words` that belongs to the same conditional as the directive `token`.
static const Token *find_sibling(const Token *token, const char *words) {
    int depth = 0;
    for (token++; token->kind != TOKEN_END; token++) {
        if (depth == 0 && token_is_directive(token, words))
            break;
        depth += token_conditional_step(token);
    }
    return token;
}

static bool is_if_zero(const Token *token) {
    if (!token_is_directive(token, "if"))
        return false;
    const char *condition = strstr(token->text, "if") + 2;
    condition += strspn(condition, " \t");
    return condition[0] == '0' && strchr("/", condition[1 + strspn(condition + 1, " \t")]);
}

const Token *token_next_counted(const Token *token) {
    if (is_if_zero(token))
        token = find_sibling(token, "else elif endif");
    else if (token_is_directive(token, "else elif"))
        token = find_sibling(token, "endif");
    return token->kind == TOKEN_END ? token : token + 1;
}

const Token *token_skip(const Token *token) {
    if (!token_opens(token))
        return token->kind == TOKEN_END ? token : token + 1;
    int depth = 0;
    do {
        depth += token_opens(token) - token_closes(token);
        token = token_next_counted(token);
    } while (depth > 0 && token->kind != TOKEN_END);
    return token;
}

const Token *token_skip_angles(const Token *token) {
    const Token *start = token;
    int depth = 0;
    do {
        if (token->kind == TOKEN_END || token_closes(token) || token_is(token, ";") ||
            (token_is(token, "<") && token_is(token + 1, "<")) ||
            token - start > ANGLES_LIMIT_TOKENS)
            return NULL;
        depth += token_is(token, "<") - token_is(token, ">");
        token = token_skip(token);
    } while (depth > 0);
    return token;
}

const Token *token_skip_with_angles(const Token *token) {
    bool may_be_template = token->kind == TOKEN_NAME && token_is(token + 1, "<");
    const Token *after = may_be_template ? token_skip_angles(token + 1) : NULL;
    return after ? after : token_skip(token);
}

const Token *token_skip_past_semicolon(const Token *token) {
    token = token_find(token, ";");
    return token + token_is(token, ";");
}

const Token *token_find(const Token *token, const char *words) {
    while (token->kind != TOKEN_END && !token_closes(token) && !token_in(token, words))
        token = token_skip(token);
    return token;
}

const Token *token_find_opener(const Token *begin, const Token *closer) {
    int depth = 0, angles = 0;
    for (; closer > begin; closer--) {
        depth += token_closes(closer) - token_opens(closer);
        if (depth == 0)
            angles += token_is(closer, ">") - token_is(closer, "<");
        if (depth <= 0 && angles <= 0)
            break;
    }
    return closer;
}

Span span_inside(const Token *opener) {
    const Token *after = token_skip(opener);
    return (Span){opener + 1, token_closes(after - 1) ? after - 1 : after};
}

bool span_is_balanced(Span span) {
    int depth = 0;
    for (const Token *token = span.begin; depth >= 0 && token < span.end; token++)
        depth += token_opens(token) - token_closes(token);
    return depth == 0;
}

bool span_has(Span span, const char *words) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_in(token, words))
            return true;
    return false;
}

bool spans_are_alike(Span a, Span b) {
    for (; a.begin < a.end && b.begin < b.end; a.begin++, b.begin++)
        if (a.begin->sides != b.begin->sides ||
            (!g_str_equal(a.begin->text, b.begin->text) &&
             !(text_kernel_is_ours(a.begin->text) && text_kernel_is_ours(b.begin->text))))
            return false;
    return a.begin == a.end && b.begin == b.end;
}

char *span_text(Span span) {
    GString *text = g_string_new(NULL);
    for (const Token *token = span.begin; token < span.end; token++) {
        if (token > span.begin && token->spaced)
            g_string_append_c(text, ' ');
        g_string_append(text, token->text);
    }
    return g_string_free(text, FALSE);
}
