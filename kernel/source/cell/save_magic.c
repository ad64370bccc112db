// %save, as a call of the worker.
//
// line = '%save' operand (string | '(' expression ')' | a name as it is typed)
#include <string.h>

#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/operand.h"
#include "kernel/source/cell/spelled_type.h"

static bool is_declared_complex(const MagicLine *line, Span operand) {
    const Item *item = scope_find_kind(line->scope, operand.begin->text, ITEM_VARIABLE, SIDE_HOST);
    return item && spelled_type_is_complex(
                       line->scope, (Span){item_span(item).begin, item->declaration.first.name});
}

static char *typed_name(const MagicLine *line, const Token *from) {
    size_t length = strlen(from->text);
    if (from + 1 == line->arguments.end && length > 2 && from->text[0] == '\'' &&
        from->text[length - 1] == '\'')
        return g_strndup(from->text + 1, length - 2);
    g_autoptr(GRegex) tail =
        g_regex_new("(?<![;\\s])[;\\s]*+((?<=\\s)//.*)?$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(tail, magic_line_text_from(line, from), -1, 0, "", 0, NULL);
}

bool save_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    Span operand = operand_find(line->arguments.begin);
    Span file = {operand.end, line->arguments.end};
    if (operand.begin == operand.end || file.begin >= file.end || token_is(file.begin, "--"))
        return magic_line_misused(line, "it takes an array and a file's name", err);
    tokens_add_code(out, line->strings, line->magic, "icuda_save(");
    operand_add(line->strings, operand, out);
    tokens_add_code(out, line->strings, line->magic, ", %d, icuda::file_name(",
                    is_declared_complex(line, operand));
    if (strchr("\"(", file.begin->text[0]) && token_skip(file.begin) == file.end) {
        tokens_add_span(out, file);
    } else {
        g_autofree char *name = typed_name(line, file.begin);
        tokens_add_code(out, line->strings, line->magic, "%s", strings_quote(line->strings, name));
    }
    tokens_add_code(out, line->strings, line->magic, "))");
    return true;
}
