#include <criterion/criterion.h>

#include "kernel/source/cell/layout.h"
#include "kernel/source/cell/lexer.h"
#include "tests/unit/notebook_text.h"

static guint count_named(const Scope *scope, const char *name) {
    const GPtrArray *items = scope_find(scope, name);
    return items ? items->len : 0;
}

static void expect_left(const char *first, const char *second, guint count) {
    g_autoptr(Scope) scope = scope_new(NULL);
    notebook_text_run(scope, "typedef float real;");
    notebook_text_run(scope, first);
    notebook_text_run(scope, second);
    cr_expect_eq(count_named(scope, "f"), count, "%s then %s", first, second);
}

Test(scope, a_definition_replaces_one_of_any_kind) {
    static const char *const kinds[] = {"#define f 1",    "int f;",      "const int f = 1;",
                                        "struct f {};",   "void f() {}", "__device__ int f;",
                                        "%array int f[1]"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(kinds); j++)
            expect_left(kinds[i], kinds[j], 1);
}

Test(scope, a_function_replaces_its_own_overload_alone) {
    expect_left("void f(int a) {}", "void f(float a) {}", 2);
    expect_left("void f(const int *a) {}", "void f(int *a) {}", 2);
    expect_left("void f(int a = 1) {}", "int f(const int b) {}", 1);
    expect_left("void f(const real a[], size_t) {}",
                "void f(float const *__restrict__, unsigned long int n) {}", 1);
    expect_left("template <class T> void f(T) {}", "template <typename U> void f(U u) {}", 1);
    expect_left("template <class T> void f(T) {}", "template <> void f<int>(int) {}", 2);
}

Test(scope, a_kernel_replaces_the_kernels_of_earlier_cells) {
    expect_left("__global__ void f(int) {} __global__ void f(char) {}", "__global__ void f() {}",
                1);
    expect_left("", "__global__ void f(int) {} __global__ void f(char) {}", 2);
}

Test(scope, a_prototype_replaces_nothing_but_its_like) {
    expect_left("int f(int) {}", "int f(int);", 2);
    expect_left("int f(int);", "int f(int a);", 1);
    expect_left("int f(int);", "float f(int) {}", 1);
    expect_left("struct f {};", "struct f;", 2);
}

Test(scope, namespaces_keep_names_apart) {
    expect_left("namespace a { int f; }", "int f;", 2);
}

Test(scope, a_staged_cell_leaves_the_notebook_as_it_was) {
    g_autoptr(Scope) notebook = scope_new(NULL);
    notebook_text_run(notebook, "int f;");
    g_autoptr(Scope) staged = NULL;
    g_autoptr(Cell) cell = notebook_text_read(notebook, "void f() {} int g;", &staged);
    cr_expect_not_null(scope_find_kind(staged, "f", ITEM_FUNCTION, SIDE_HOST));
    cr_expect_null(scope_find_kind(staged, "f", ITEM_VARIABLE, SIDE_HOST));
    cr_expect_not_null(scope_find_kind(notebook, "f", ITEM_VARIABLE, SIDE_HOST));
    cr_expect_eq(count_named(notebook, "g"), 0);
}

static bool changes_layout(const char *edit) {
    g_autoptr(Scope) scope = scope_new(NULL);
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) type = lex_source(strings, "", "Outer");
    notebook_text_run(scope,
                      "const int N = 2; struct P { float x, y; }; struct Outer { P p[N]; };");
    g_autofree char *before = layout_of(scope, tokens_span(type));
    notebook_text_run(scope, edit);
    g_autofree char *after = layout_of(scope, tokens_span(type));
    return !g_str_equal(before, after);
}

Test(scope, a_layout_follows_members_and_not_functions) {
    cr_expect(changes_layout("struct P { int x, y; };"));
    cr_expect(changes_layout("struct P { float y, x; };"));
    cr_expect(changes_layout("struct P { float x, y; virtual void f(); };"));
    cr_expect(changes_layout("const int N = 3;"));
    cr_expect_not(
        changes_layout("struct P { float x = 1; float y; float sum() { return x + y; } };"));
}
