#include <criterion/criterion.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "runtime/shared/ptx/symbols.h"

static const char module[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    ".global .align 4 .u32 p = 5;\n"
    ".global .align 4 .b8 add[400] = {1, 0, 0, 0, 2};\n"
    ".visible .global .attribute(.managed) .align 8 .b8 big[1048576];\n"
    ".global .align 8 .u64 table[2] = {generic(add)+12, generic(p)};\n"
    ".global .align 1 .u8 packed[2] = {0XFF(generic(add)+8), 0xFF00(generic(add)+8)};\n"
    ".const .align 16 .v4 .f32 weights[3];\n"
    ".visible .entry k(.param .u32 k_param_0)\n.maxntid 128, 1, 1\n{\n"
    "  .reg .pred %p<2>; .reg .b32 %r<4>; .reg .b64 %rd<4>;\n"
    "  .loc 1 2 3\n"
    "  ld.global.v2.u32 {%r1, %r2}, [add+8]; // p\n"
    "  { .reg .pred p; setp.eq.u32 p, %r1, 0; @p add.u32 %r1, %r1, 1; }\n"
    "  setp.eq.u32 %p1, %r1, 0;\n"
    "$L_again: @!%p1 atom.global.add.u32 %r3, [p], %r1;\n"
    "  mov.u64 %rd1, big; cvta.global.u64 %rd2, add+4;\n"
    "  st.global.L1::no_allocate.u64 [%rd1], %rd2;\n"
    "  ret;\n}\n.file 1 \"p\"\n";

static const PtxFixedAddress fixed[] = {
    {"p", 0x200000000100}, {"add", 0x200004000000}, {"big", 0x200008000000}};

static size_t bytes_of(const char *symbol) {
    g_autoptr(GHashTable) sizes = ptx_variable_sizes(module);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, symbol));
}

Test(ptx, a_variable_has_the_size_of_its_declaration) {
    cr_expect_eq(bytes_of("p"), 4);
    cr_expect_eq(bytes_of("add"), 400);
    cr_expect_eq(bytes_of("big"), 1 << 20);
    cr_expect_eq(bytes_of("table"), 16);
    cr_expect_eq(bytes_of("weights"), 48);
    cr_expect_eq(bytes_of("k"), 0);
    cr_expect_eq(bytes_of("ad"), 0);
}

Test(ptx, every_use_moves_and_nothing_else_does) {
    static const char *const expected[] = {
        ".u32 p = 5;",
        ".global  .align 8 .b8 big[1];",
        "{0x200004000000+12, 0x200000000100}",
        "0xFF00(0x200004000000+8)",
        "0x200004000000; ld.global.v2.u32 {%r1, %r2}, [%icuda_at8+8]; } // p",
        "{ .reg .pred p; setp.eq.u32 p, %r1, 0; @p add.u32 %r1, %r1, 1; }",
        "$L_again: { .reg .b64 %icuda_at7; mov.u64 %icuda_at7, 0x200000000100; @!%p1 atom",
        "mov.u64 %rd1, 0x200008000000; cvta.global.u64 %rd2, 0x200004000000+4;",
        ".file 1 \"p\"",
    };
    g_autofree char *moved = ptx_fix_addresses(module, fixed, G_N_ELEMENTS(fixed));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        cr_expect_not_null(strstr(moved, expected[i]), "no %s in:\n%s", expected[i], moved);
}

Test(ptx, ptxas_accepts_the_result) {
    const char *home = g_getenv("CUDA_HOME");
    g_autofree char *path = g_build_filename(home ? home : "/usr/local/cuda", "bin", "ptxas", NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
        cr_skip_test("the toolkit has no ptxas");
    g_autofree char *moved = ptx_fix_addresses(module, fixed, G_N_ELEMENTS(fixed));
    g_autofree char *source = NULL, *complaints = NULL;
    close(g_file_open_tmp("icuda-XXXXXX.ptx", &source, NULL));
    cr_assert(g_file_set_contents(source, moved, -1, NULL));
    g_autofree char *cubin = g_strconcat(source, ".cubin", NULL);
    char *arguments[] = {path, "-arch=sm_80", source, "-o", cubin, NULL};
    int status = -1;
    g_spawn_sync(NULL, arguments, NULL, 0, NULL, NULL, NULL, &complaints, &status, NULL);
    g_remove(source);
    g_remove(cubin);
    cr_expect_eq(status, 0, "%s", complaints);
}

Test(ptx, damaged_text_that_lacks_the_symbol_comes_back_unchanged) {
    static const PtxFixedAddress unused = {"nowhere", 1};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autofree char *text = g_strdup(module);
        for (int i = 0; i < 8; i++)
            text[g_rand_int_range(random, 0, sizeof module - 1)] = "{}[]\"/*;:=\\("[round % 13];
        g_autofree char *same = ptx_fix_addresses(text, &unused, 1);
        g_autofree char *moved = ptx_fix_addresses(text, fixed, G_N_ELEMENTS(fixed));
        cr_assert_str_eq(same, text);
        cr_assert(g_str_has_prefix(moved, ".v") == g_str_has_prefix(text, ".v"));
    }
}
