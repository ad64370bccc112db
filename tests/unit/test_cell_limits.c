#include <criterion/criterion.h>

#include "tests/unit/notebook_text.h"

static bool is_accepted(const char *before, const char *repeated, int count, const char *after) {
    g_autoptr(GString) text = g_string_new(before);
    for (int i = 0; i < count; i++)
        g_string_append(text, repeated);
    g_autoptr(Scope) notebook = scope_new(NULL);
    g_autoptr(Scope) staged = NULL;
    g_autoptr(Cell) cell = notebook_text_read(notebook, g_string_append(text, after)->str, &staged);
    return cell != NULL;
}

Test(cell_limits, a_cell_holds_65536_items) {
    cr_expect(is_accepted("", "a++;", 65536, ""));
    cr_expect_not(is_accepted("", "a++;", 65537, ""));
}

Test(cell_limits, namespaces_nest_to_4096_bytes) {
    int most = 4096 / (sizeof "namespace a { " - 1);
    cr_expect(is_accepted("namespace a", "::a", most - 1, " { int b; }"));
    cr_expect_not(is_accepted("namespace a", "::a", most, " { int b; }"));
}

Test(cell_limits, a_structured_binding_has_256_names) {
    cr_expect(is_accepted("auto [a", ", a", 255, "] = b;"));
    cr_expect_not(is_accepted("auto [a", ", a", 256, "] = b;"));
}

Test(cell_limits, braces_that_a_macro_closes_are_not_nested) {
    cr_expect(is_accepted("#define END }\n", "{ a++; END ", 300, ""));
}
