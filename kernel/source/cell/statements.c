#include "kernel/source/cell/statements.h"

#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lambdas.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/operand.h"

bool statements_add(Builder *builder, Span span, Error *err) {
    g_autoptr(Mentions) around = NULL;
    g_autoptr(Tokens) code = tokens_new();
    for (const Token *token = span.begin; token < span.end; token++) {
        if (compiled_magic_is(token)) {
            if (!compiled_magic_add(builder, token, code, err))
                return false;
            continue;
        }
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
        operand_add_indices(strings, (Span){span.begin + 1, span.end}, out);
    } else {
        tokens_add_code(out, strings, span.begin, "(icuda::Result(%s),",
                        strings_quote(strings, text));
        lambdas_capture_variables(builder, span, out);
    }
    tokens_add_code(out, strings, span.end - 1, ");");
    builder_add(builder, ITEM_RESULT, out)->sides &= SIDE_HOST;
}
