// %compare, as a call of the worker.
//
// line   = '%compare' option* operand option* operand option*
// option = ('--rtol' | '--atol') '='? expression
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/operand.h"

static void add_tolerance(const MagicLine *line, Span value, Tokens *out) {
    if (!value.begin) {
        tokens_add_code(out, line->strings, line->magic, ", IcudaExtent{0, 1}");
        return;
    }
    tokens_add_code(out, line->strings, line->magic, ", IcudaExtent{static_cast<long double>(");
    tokens_add_span(out, value);
    tokens_add_code(out, line->strings, line->magic, "), 0}");
}

bool compare_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    Span operands[2] = {0}, rtol = {0}, atol = {0};
    int count = 0;
    for (const Token *token = line->arguments.begin; token < line->arguments.end;) {
        bool is_option = token_is(token, "--");
        if (is_option && !token_in(token + 1, "rtol atol"))
            return magic_line_misused(line, "its options are --rtol and --atol", err);
        Span found = operand_find(is_option ? token + 2 + token_is(token + 2, "=") : token);
        if (is_option && found.begin == found.end)
            return magic_line_misused(line, "a tolerance needs a value", err);
        if (!is_option && (found.begin == found.end || count == 2))
            return magic_line_misused(line, "it takes two arrays", err);
        if (is_option)
            *(token_is(token + 1, "rtol") ? &rtol : &atol) = found;
        else
            operands[count++] = found;
        token = found.end;
    }
    if (count < 2)
        return magic_line_misused(line, "it takes two arrays", err);
    for (int side = 0; side < 2; side++) {
        tokens_add_code(out, line->strings, line->magic, side ? "," : "icuda_compare(");
        operand_add(line->strings, operands[side], out);
    }
    add_tolerance(line, rtol, out);
    add_tolerance(line, atol, out);
    tokens_add_code(out, line->strings, line->magic, ")");
    return true;
}
