// line = '%save' operand (string | '(' expression ')' | a name as it is typed)
#include "kernel/cell/save_magic.h"

#include <string.h>

#include "kernel/cell/lexer.h"
#include "kernel/cell/operand.h"

// To a compiler, cuComplex is float2: only the declaration's own words tell them apart.
static bool is_declared_complex(const MagicLine *line, Span operand) {
    const Item *item = scope_find_kind(line->scope, operand.begin->text, ITEM_VARIABLE, SIDE_HOST);
    if (!item)
        return false;
    g_autofree char *type = span_text((Span){item_span(item).begin, item->declaration.first.name});
    return strstr(type, "Complex");
}

static char *typed_name(const MagicLine *line, const Token *from) {
    g_autoptr(GRegex) tail =
        g_regex_new("(?<![;\\s])[;\\s]*+((?<=\\s)//.*)?$", G_REGEX_RAW, 0, NULL);
    char *name =
        g_regex_replace_literal(tail, magic_line_text_from(line, from), -1, 0, "", 0, NULL);
    size_t length = strlen(name);
    if (length > 2 && name[0] == '\'' && name[length - 1] == '\'')
        name[0] = name[length - 1] = ' ';
    return g_strstrip(name);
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
