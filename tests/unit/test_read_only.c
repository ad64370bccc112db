#include <criterion/criterion.h>

#include "runtime/instrument/read_only.h"

// The names of the parameters, of a, b and c, that `body` only reads through.
static void expect_read_only(const char *body, const char *expected) {
    g_autofree char *text = g_strdup_printf(
        ".version 8.0\n.target sm_80\n.address_size 64\n"
        ".extern .func use(.param .b64 pointer);\n"
        ".visible .entry k(.param .u64 a, .param .u64 b, .param .u64 c) {\n"
        ".reg .b64 %%a, %%b, %%c, %%t, %%u; .reg .b32 %%v;\n"
        "ld.param.u64 %%a, [a]; ld.param.u64 %%b, [b]; ld.param.u64 %%c, [c];\n%s\nret;\n}\n",
        body);
    Error err = {0};
    g_autoptr(PtxModule) module = ptx_parse(text, &err);
    cr_assert_not_null(module, "%s", err.message);
    ParameterSet set = read_only_parameters(ptx_find_function(module, "k"));
    char names[4] = "", *end = names;
    for (size_t i = 0; i < 3; i++)
        if (parameter_set_has(set, i))
            *end++ = "abc"[i];
    cr_expect_str_eq(names, expected, "got \"%s\" for: %s", names, body);
}

Test(read_only, a_loaded_value_or_index_does_not_make_its_array_written) {
    expect_read_only("ld.global.u32 %v, [%a]; ld.global.u64 %t, [%b]; add.s64 %t, %c, %t;"
                     "st.global.u32 [%t], %v;",
                     "ab");
}

Test(read_only, atomics_write) {
    expect_read_only("atom.global.add.u32 %v, [%a], 1; red.global.add.u32 [%b], 1;", "c");
}

Test(read_only, a_pointer_is_followed_round_a_loop) {
    expect_read_only("mov.u64 %t, %a; again: st.global.u32 [%t], 0; mov.u64 %t, %u;"
                     "mov.u64 %u, %b; bra again;",
                     "c");
}

Test(read_only, a_pointer_that_is_stored_or_passed_on_may_be_written_through) {
    expect_read_only("st.global.u64 [%a], %b;", "c");
    expect_read_only("{ .param .b64 p; st.param.b64 [p], %c; call use, (p); }", "ab");
}

Test(read_only, so_may_a_parameter_whose_address_is_taken) {
    expect_read_only("mov.b64 %t, b;", "ac");
}
