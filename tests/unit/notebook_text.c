#include "tests/unit/notebook_text.h"

#include <criterion/criterion.h>

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/reader.h"
#include "kernel/source/cell/redefinition.h"

// Finds every stretch live, which is what a malformed cell could make of a real one.
static char *keep_everything(void *context, Span source, Side side, Error *err) {
    (void)context, (void)side, (void)err;
    return span_text(source);
}

Cell *notebook_text_read(Scope *notebook, const char *text, Scope **staged) {
    static unsigned serial;
    g_autoptr(Cell) cell = cell_new(++serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, "In[1]", text);
    ReaderTools tools = {(const char *const[]){NULL}, {keep_everything, NULL}, ""};
    Error err = {0};
    *staged = reader_read(cell, tokens_span(tokens), notebook, &tools, &err);
    error_clear(&err);
    return *staged ? g_steal_pointer(&cell) : NULL;
}

void notebook_text_run(Scope *notebook, const char *text) {
    g_autoptr(Scope) staged = NULL;
    g_autoptr(Cell) cell = notebook_text_read(notebook, text, &staged);
    cr_assert_not_null(cell, "refused: %s", text);
    FOR_EACH (Item, item, cell->items)
        if (item_lasts(item))
            redefinition_apply(notebook, item, NULL);
}

char *notebook_text_bytes(GRand *random) {
    static const char likely[] = "\n\n\"'\\/*#%!R( ){}<>.1e+";
    int length = g_rand_int_range(random, 0, 80);
    char *text = g_malloc0((gsize)length + 1);
    for (int i = 0; i < length; i++)
        text[i] =
            (char)(g_rand_boolean(random) ? g_rand_int_range(random, 1, 256)
                                          : likely[g_rand_int_range(random, 0, sizeof likely - 1)]);
    return text;
}

static void add_jumble(GRand *random, GString *text, int depth) {
    static const char *const words[] = {"a",
                                        "b",
                                        "T",
                                        "M",
                                        "F",
                                        "a",
                                        "b",
                                        "int",
                                        "int",
                                        "void",
                                        "auto",
                                        "const",
                                        "static",
                                        "struct",
                                        "enum",
                                        "template",
                                        "typedef",
                                        "using",
                                        "namespace",
                                        "operator",
                                        "extern",
                                        "\"C\"",
                                        "__global__",
                                        "__device__",
                                        "virtual",
                                        "public",
                                        "if",
                                        "else",
                                        "for",
                                        "do",
                                        "try",
                                        "sizeof",
                                        "decltype",
                                        "1",
                                        ";",
                                        ";",
                                        ";",
                                        ",",
                                        "=",
                                        "=",
                                        "*",
                                        "&",
                                        "<",
                                        ">",
                                        "::",
                                        ":",
                                        "~",
                                        ".",
                                        "...",
                                        "<<<",
                                        ">>>",
                                        "##",
                                        "#",
                                        "\n#define M ",
                                        "\n#define F(a, ...) ",
                                        "\n#undef M\n",
                                        "\n#if M\n",
                                        "\n#else\n",
                                        "\n#endif\n",
                                        "\n#pragma pack",
                                        "\n%who\n",
                                        "\n%array int a",
                                        "\n"};
    for (int count = g_rand_int_range(random, 0, depth ? 6 : 24); count > 0; count--) {
        size_t choice =
            (size_t)g_rand_int_range(random, 0, G_N_ELEMENTS(words) + (depth < 3 ? 18 : 0));
        if (choice < G_N_ELEMENTS(words)) {
            g_string_append_printf(text, " %s", words[choice]);
            continue;
        }
        g_string_append_c(text, "([{"[choice % 3]);
        add_jumble(random, text, depth + 1);
        g_string_append_c(text, ")]}"[choice % 3]);
    }
}

char *notebook_text_jumble(GRand *random) {
    GString *text = g_string_new(NULL);
    add_jumble(random, text, 0);
    return g_string_free(text, FALSE);
}
