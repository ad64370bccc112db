// operand = expression ('[' index (',' index)* ']')*
// index   = expression | expression? ':' expression? (':' expression?)?
#include "kernel/source/cell/operand.h"

#include "kernel/source/cell/lexer.h"

static bool ends_operand(const Token *token) {
    return token->kind == TOKEN_END || token_is(token, ";") || token_closes(token);
}

Span operand_find(const Token *begin) {
    const Token *token = begin;
    while (!ends_operand(token) && !(token->spaced && token_is(token, "--"))) {
        token = token_skip(token);
        if (token_in(token, "+ - * /") && token->spaced && token[1].spaced &&
            !ends_operand(token + 1))
            token++;
        else if (token->spaced)
            break;
    }
    return (Span){begin, token};
}

// The next `:` of a slice: not that of a conditional expression, nor the `::` of a scope.
static const Token *find_slice_colon(const Token *token, Span part) {
    for (int questions = 0; token < part.end; token = token_skip(token)) {
        questions += token_is(token, "?");
        if (token_is(token, ":") && questions-- == 0)
            break;
        if (token_is(token, "::") && (token == part.begin || !token_is_identifier(token - 1) ||
                                      !token_is_identifier(token + 1)))
            break;
    }
    return token;
}

// One index, or NumPy's `start:stop:step` with any part left out.
static void add_index(Strings *strings, Span part, Tokens *out) {
    if (find_slice_colon(part.begin, part) == part.end) {
        tokens_add_span(out, part);
        return;
    }
    tokens_add_code(out, strings, part.begin, "icuda::slice(");
    const Token *token = part.begin;
    for (int given = 0; given < 3; given++) {
        const Token *end = given < 2 ? find_slice_colon(token, part) : part.end;
        tokens_add_span(out, (Span){token, end});
        tokens_add_code(out, strings, part.begin, "%s%s", end > token ? "" : "icuda::omitted",
                        given < 2 ? "," : ")");
        if (end < part.end && token_is(end, "::") && given++ == 0)
            tokens_add_code(out, strings, part.begin, "icuda::omitted,");
        token = MIN(end + 1, part.end);
    }
}

void operand_add_indices(Strings *strings, Span brackets, Tokens *out) {
    for (const Token *token = brackets.begin; token < brackets.end; token++) {
        Span part = {token + 1, token_find(token + 1, ",")};
        tokens_add_code(out, strings, token, ",");
        add_index(strings, part, out);
        token = token_is(part.end, ",") ? part.end - 1 : part.end;
    }
}

// Where the `[...]` groups at the end start, if they index all that comes before them.
static const Token *find_indices(Span operand) {
    const Token *indices = operand.end;
    for (const Token *token = operand.begin; token < operand.end; token = token_skip(token)) {
        if (token->kind == TOKEN_PUNCT && !token_in(token, "[ ( . -> ::"))
            return operand.end;
        indices = token_is(token, "[") ? MIN(indices, token) : operand.end;
    }
    return indices == operand.begin ? operand.end : indices;
}

void operand_add(Strings *strings, Span operand, Tokens *out) {
    g_autofree char *label = span_text(operand);
    const Token *indices = find_indices(operand);
    tokens_add_code(out, strings, operand.begin, "icuda::operand(%s,",
                    strings_quote(strings, label));
    tokens_add_span(out, (Span){operand.begin, indices});
    operand_add_indices(strings, (Span){indices, operand.end}, out);
    tokens_add_code(out, strings, operand.end - 1, ")");
}
