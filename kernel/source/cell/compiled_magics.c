#include "kernel/source/cell/compiled_magics.h"

#include <string.h>

#include "kernel/source/cell/lexer.h"

typedef struct {
    const char *name, *usage;
    MagicTranslator *translate;
    bool is_whole; // What it appends is not an expression, and needs nothing around it.
} Row;

static const Row rows[] = {
    {"%save", "%save ARRAY[slices] FILE", save_magic_translate, false},
    {"%compare", "%compare A B [--rtol R] [--atol A]", compare_magic_translate, false},
    {"%show", "%show ARRAY[slices] [--plot line|hist|heat|image]", show_magic_translate, false},
    {"%timeit", "%timeit [--warm] [--bytes E] [--flops E] STATEMENT", timeit_magic_translate, true},
    {"%%timeit", "%%timeit [--warm] [--bytes E] [--flops E]", timeit_magic_translate_head, true},
};

static const Row *find_row(const Token *token) {
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (token_is_magic(token, row->name))
            return row;
    return NULL;
}

const char *compiled_magic_name_at(size_t index) {
    if (index < G_N_ELEMENTS(rows))
        return rows[index].name;
    return index == G_N_ELEMENTS(rows) ? "%array" : NULL;
}

bool compiled_magic_is(const Token *token) {
    return find_row(token) != NULL;
}

bool magic_line_misused(const MagicLine *line, const char *problem, Error *err) {
    return error_set(err, ERROR_USAGE, "%s: %s\n  %s:%d\nThe form is %s", line->name, problem,
                     line->magic->label, line->magic->line, line->usage);
}

const char *magic_line_text_from(const MagicLine *line, const Token *from) {
    if (from >= line->arguments.end)
        return "";
    const Token *name = line->arguments.begin - 1;
    return line->magic->text + strlen("%") + (from->offset - name->offset);
}

bool compiled_magic_add(Builder *builder, const Token *magic, Tokens *out, Error *err) {
    const Row *row = find_row(magic);
    Strings *strings = builder->cell->strings;
    g_autoptr(Tokens) tokens = lex_inside(strings, magic);
    Span all = tokens_span(tokens);
    MagicLine line = {
        .strings = strings,
        .scope = builder->scope,
        .magic = magic,
        .name = row->name,
        .usage = row->usage,
        .arguments = {all.begin + 1 + token_is(all.begin, "%"),
                      all.end - token_is(all.end - 1, ";")},
    };
    if (row->is_whole)
        return row->translate(&line, out, err);
    tokens_add_code(out, strings, magic, "ICUDA_MAGIC(%s,", strings_quote(strings, magic->text));
    if (!row->translate(&line, out, err))
        return false;
    tokens_add_code(out, strings, magic, ")");
    return true;
}
