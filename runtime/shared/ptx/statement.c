#include "runtime/shared/ptx/statement.h"

#include <string.h>

static const char *skip_blanks(const char *at) {
    for (;;) {
        if (g_ascii_isspace(*at)) {
            at++;
        } else if (at[0] == '/' && at[1] == '/') {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else {
            return at;
        }
    }
}

static const char *skip_word(const char *start) {
    const char *at = start + (*start == '%' || *start == '.');
    for (;;) {
        if (g_ascii_isalnum(*at) || *at == '_' || *at == '$' || (*at == '.' && *start != '.'))
            at++;
        else if (at[0] == ':' && at[1] == ':')
            at += 2;
        else
            return at;
    }
}

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        if (at[0] == '\\' && at[1])
            at++;
    return *at == '"' ? at + 1 : at;
}

static PtxToken peek(const PtxReader *reader) {
    const char *start = skip_blanks(reader->next);
    const char *end = *start == '"' ? skip_string(start) : skip_word(start);
    if (end == start && *start)
        end++;
    return (PtxToken){start, (size_t)(end - start)};
}

static PtxToken take(PtxReader *reader) {
    PtxToken token = peek(reader);
    reader->next = token.start + token.length;
    if (token.length)
        g_array_append_val(reader->tokens, token);
    return token;
}

// Takes the decimal numbers that come next, with the commas between them, if there are several.
static void take_numbers(PtxReader *reader) {
    enum { MOST_DIGITS = 18 };
    const char *start = skip_blanks(reader->next), *end = start;
    size_t count = 0;
    for (const char *at = start;; at += strlen(", "), count++) {
        const char *first = at;
        while (g_ascii_isdigit(*at))
            at++;
        if (at == first || at - first > MOST_DIGITS || (*first == '0' && at - first > 1) ||
            at[0] != ',' || at[1] != ' ')
            break;
        end = at;
    }
    if (count < 2)
        return;
    g_array_append_vals(reader->tokens, &(PtxToken){start, (size_t)(end - start)}, 1);
    reader->next = end;
}

static bool ends_with_its_line(PtxToken first) {
    static const char *const directives[] = {".version", ".target", ".address_size", ".file",
                                             ".loc"};
    for (size_t i = 0; i < G_N_ELEMENTS(directives); i++)
        if (ptx_token_is(first, directives[i]))
            return true;
    return false;
}

static void take_through(PtxReader *reader, const char *last) {
    PtxToken token;
    do
        token = take(reader);
    while (token.length && !ptx_token_is(token, last));
}

static void take_line(PtxReader *reader) {
    for (;;) {
        PtxToken next = peek(reader);
        if (!next.length || memchr(reader->next, '\n', next.start - reader->next))
            return;
        take(reader);
    }
}

// Outside a function, a brace that starts no initialiser starts a body.
static PtxStatementKind take_directive(PtxReader *reader) {
    bool braces_belong = reader->depth > 0, has_initialiser = false;
    while (braces_belong || !ptx_token_is(peek(reader), "{")) {
        PtxToken token = take(reader);
        if (!token.length)
            break;
        if (ptx_token_is(token, ";"))
            return PTX_DECLARATION;
        if (ptx_token_is(token, ".pragma")) // In a heading, which its semicolon does not end.
            take_through(reader, ";");
        has_initialiser |= ptx_token_is(token, "=");
        braces_belong |= has_initialiser;
        if (has_initialiser && (ptx_token_is(token, "{") || ptx_token_is(token, ",")))
            take_numbers(reader);
    }
    return PTX_OTHER;
}

static PtxStatementKind take_rest(PtxReader *reader, PtxToken first) {
    if (ptx_token_is(first, "{")) {
        reader->depth++;
        return PTX_OPEN_SCOPE;
    }
    if (ptx_token_is(first, "}")) {
        reader->depth -= reader->depth > 0;
        return PTX_CLOSE_SCOPE;
    }
    if (ends_with_its_line(first)) {
        take_line(reader);
    } else if (ptx_token_is(first, ".section")) {
        take_through(reader, "}");
    } else if (first.start[0] == '.') {
        return take_directive(reader);
    } else if (ptx_token_is(peek(reader), ":")) {
        take(reader);
        return PTX_LABEL_DEFINITION;
    } else if (!ptx_token_is(first, ";")) {
        take_through(reader, ";");
        return PTX_INSTRUCTION;
    }
    return PTX_OTHER;
}

PtxReader ptx_reader_open(const char *text) {
    return (PtxReader){.next = text, .tokens = g_array_new(false, false, sizeof(PtxToken))};
}

void ptx_reader_close(PtxReader *reader) {
    g_clear_pointer(&reader->tokens, g_array_unref);
}

bool ptx_reader_next(PtxReader *reader) {
    g_array_set_size(reader->tokens, 0);
    PtxToken first = take(reader);
    if (first.length)
        reader->kind = take_rest(reader, first);
    return first.length > 0;
}
