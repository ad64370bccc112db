#include "kernel/cell/statements.h"

#include "kernel/cell/array_magic.h"
#include "kernel/cell/lambdas.h"
#include "kernel/cell/lexer.h"

bool statements_add(Builder *builder, Span span, Error *err) {
    g_autoptr(Mentions) around = NULL;
    g_autoptr(Tokens) code = tokens_new();
    for (const Token *token = span.begin; token < span.end; token++) {
        if (!array_magic_is(token)) {
            tokens_add(code, token);
            continue;
        }
        if (!around)
            mentions_scan(around = mentions_new(), span);
        tokens_add_code(code, builder->cell->strings, token, "{");
        if (!array_magic_add_nested(builder, token, around, code, err))
            return false;
        tokens_add_code(code, builder->cell->strings, token, "}");
    }
    g_autoptr(Tokens) rewritten = tokens_new();
    lambdas_capture_variables(builder, tokens_span(code), rewritten);
    builder_add_terminated(builder, ITEM_STATEMENT, tokens_span(rewritten))->sides &= SIDE_HOST;
    return true;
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

static bool is_indexed_variable(const Builder *builder, Span span) {
    const Token *token = span.begin + 1;
    while (token_is(token, "["))
        token = token_skip(token);
    return token == span.end && token > span.begin + 1 &&
           (scope_find_kind(builder->scope, span.begin->text, ITEM_VARIABLE, SIDE_HOST) ||
            scope_find_kind(builder->scope, span.begin->text, ITEM_DEVICE_VARIABLE, SIDE_HOST));
}

void statements_add_result(Builder *builder, Span span) {
    Strings *strings = builder->cell->strings;
    g_autofree char *text = span_text(span);
    Tokens *out = tokens_new();
    if (is_indexed_variable(builder, span)) {
        tokens_add_code(out, strings, span.begin, "icuda::result_indexed(%s, %s",
                        strings_quote(strings, text), span.begin->text);
        for (const Token *token = span.begin + 1; token < span.end; token++) {
            Span part = {token + 1, token_find(token + 1, ",")};
            tokens_add_code(out, strings, token, ",");
            add_index(strings, part, out);
            token = token_is(part.end, ",") ? part.end - 1 : part.end;
        }
    } else {
        tokens_add_code(out, strings, span.begin, "(icuda::Result(%s),",
                        strings_quote(strings, text));
        lambdas_capture_variables(builder, span, out);
    }
    tokens_add_code(out, strings, span.end - 1, ");");
    builder_add(builder, ITEM_RESULT, out)->sides &= SIDE_HOST;
}
