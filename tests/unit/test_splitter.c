#include <criterion/criterion.h>
#include <string.h>

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/splitter.h"
#include "tests/unit/notebook_text.h"

static const char *const kind_names[] = {
    [ITEM_INCLUDE] = "include",   [ITEM_MACRO] = "macro",
    [ITEM_UNDEF] = "undef",       [ITEM_USING] = "using",
    [ITEM_TYPE] = "type",         [ITEM_FUNCTION] = "function",
    [ITEM_CONSTANT] = "constant", [ITEM_DEVICE_VARIABLE] = "device",
    [ITEM_VARIABLE] = "variable", [ITEM_VERBATIM] = "verbatim",
    [ITEM_CHECK] = "check",       [ITEM_STATEMENT] = "statement",
    [ITEM_RESULT] = "result"};

static void expect_items(const char *text, const char *expected) {
    g_autoptr(Scope) notebook = scope_new(NULL);
    notebook_text_run(notebook, "int n, m; struct P {};");
    g_autoptr(Scope) staged = NULL;
    g_autoptr(Cell) cell = notebook_text_read(notebook, text, &staged);
    g_autoptr(GString) found = g_string_new(cell ? "" : "refused");
    for (guint i = 0; cell && i < cell->items->len; i++) {
        const Item *item = cell->items->pdata[i];
        g_string_append_printf(found, "%s%s%s", i ? ", " : "", kind_names[item->kind],
                               item->enclosure.path[0] ? " in" : "");
        FOR_EACH (const char, name, item->names)
            g_string_append_printf(found, " %s", name);
    }
    cr_expect_str_eq(found->str, expected, "%s\ngave: %s", text, found->str);
}

Test(splitter, tells_declarations_from_expressions) {
    expect_items("n * m; P * p; Q * q = 0; f(*p); a < b;",
                 "statement, variable p, variable q, statement, statement");
    expect_items("k<int, 2><<<1, 1>>>(n); std::cout << n; n * m", "statement, statement, result");
    expect_items("std::map<int, P> a, b = f<int, 2>(), *c;", "variable a, variable b, variable c");
    expect_items("bool a = n < m, b = n > m;", "variable a, variable b");
}

Test(splitter, tells_prototypes_from_constructed_variables) {
    expect_items("dim3 g(n * m), h(4); P a(n); P b(float(3));",
                 "variable g, variable h, variable a, variable b");
    expect_items("P a(); P b(P); P c(Q *q); int d(const Q &);",
                 "function a, function b, function c, function d");
    expect_items("int (*a)(int); int (*b(int))(int) { return a; }", "variable a, function b");
}

Test(splitter, tells_constants_from_variables) {
    expect_items("const int a = 2 * M_PI, b = a + n; constexpr int c = f();",
                 "constant a, variable b, constant c");
    expect_items("const char *a = \"\"; char *const b = 0; const int c = rand();",
                 "variable a, constant b, variable c");
    expect_items("__device__ int a; __constant__ const int b = 1; extern __shared__ int c[];",
                 "device a, constant b, verbatim c");
}

Test(splitter, names_what_a_type_declares) {
    expect_items("typedef struct S {} A, *B; enum { X, Y = 2 }; enum class E { Z };",
                 "type S A B, type X Y, type E");
    expect_items("template <class T> using V = T; struct R {} r;", "type V, type R, variable r");
    expect_items("P::P() : a{1}, b(2) {} P::~P() {} P operator+(P, P) {}",
                 "function P::P, function P::~P, function operator+");
    expect_items("namespace a { int b; } extern \"C\" { void c(); }",
                 "type a, variable in b, function c");
}

Test(splitter, takes_a_compound_statement_whole) {
    expect_items("if (n) a(); else if (m) { b(); } else c(); do n++; while (m); for (;;) {} n",
                 "statement, statement, statement, result");
    expect_items("#pragma omp parallel for\nfor (;;) n++", "statement");
}

Test(splitter, refuses_brackets_that_do_not_pair_or_nest_too_deep) {
    g_autofree char *opening = g_strnfill(300, '('), *closing = g_strnfill(300, ')');
    g_autofree char *deep = g_strconcat(opening, closing, NULL);
    expect_items(deep, "refused");
    expect_items("f(a];", "refused");
    expect_items("void f() {\n#if 0\n{\n#endif\n}", "function f");
}

Test(splitter, gives_pieces_that_join_back_into_the_text) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(Scope) scope = scope_new(NULL);
    notebook_text_run(scope, "#define F(a) {a}\n#define M for (;;)\nint a; struct T {};");
    for (int round = 0; round < 20000; round++) {
        g_autofree char *text =
            round % 4 ? notebook_text_jumble(random) : notebook_text_bytes(random);
        g_autoptr(Strings) strings = strings_new();
        g_autoptr(Tokens) tokens = lex_cell(strings, "In[1]", text);
        KnownNames known = scope_known_names(scope);
        Macros macros = scope_macros(scope, strings);
        Span all = tokens_span(tokens);
        g_autoptr(GString) joined =
            g_string_new_len(text, all.begin->kind ? (gssize)all.begin->offset : -1);
        for (const Token *token = all.begin; token < all.end;) {
            Span piece = splitter_next(token, &known, &macros).span;
            if (piece.begin != token || piece.end <= token || piece.end > all.end)
                cr_assert_fail("round %d: %s", round, text);
            size_t end = piece.end < all.end ? piece.end->offset : strlen(text);
            g_string_append_len(joined, text + token->offset, (gssize)(end - token->offset));
            token = piece.end;
        }
        if (!g_str_equal(joined->str, text))
            cr_assert_fail("round %d: %s", round, text);
    }
}
