// %show, as a call of the worker.
//
// line = '%show' option? operand option?
// option = '--plot' '='? ('line' | 'hist' | 'heat' | 'image')
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/operand.h"

// The token after the option, if a good one is here.
static const Token *skip_option(const Token *token, const char **plot) {
    if (!token_is(token, "--") || !token_is(token + 1, "plot"))
        return token;
    const Token *value = token + 2 + token_is(token + 2, "=");
    if (!token_in(value, "line hist heat image"))
        return token;
    *plot = value->text;
    return value + 1;
}

bool show_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    const char *plot = "";
    Span operand = operand_find(skip_option(line->arguments.begin, &plot));
    const Token *rest = skip_option(operand.end, &plot);
    if (token_is(rest, "--"))
        return magic_line_misused(line, "its one option is --plot line, hist, heat or image", err);
    if (operand.begin == operand.end || rest < line->arguments.end)
        return magic_line_misused(line, "it takes one array", err);
    tokens_add_code(out, line->strings, line->magic, "icuda_show(");
    operand_add(line->strings, operand, out);
    tokens_add_code(out, line->strings, line->magic, ", \"%s\")", plot);
    return true;
}
