#include <criterion/criterion.h>

#include "kernel/compile/flags.h"

static Flags *parse(const char *line, Error *err) {
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    return flags_parse((const char *const *)words, err);
}

static void expect_list(const GPtrArray *list, const char *expected) {
    g_autofree char *joined = g_strjoinv(" ", (char **)flags_list(list));
    cr_expect_str_eq(joined, expected);
}

Test(compile_flags, gives_each_tool_its_share) {
    Flags *flags =
        parse("-O3 -DN=4 -D M -DA_B=2 --use_fast_math -maxrregcount 32 -Xcompiler -Wall,-fopenmp "
              "-Xptxas=-O1 -lineinfo -lcublas -lcudart -I/a,/b -L /c --fmad=false",
              NULL);
    cr_expect_str_eq(flags->definitions->str, "#define N 4\n#define M 1\n");
    expect_list(flags->host, "-O3 -DA_B=2 -Wall -fopenmp");
    expect_list(flags->device,
                "-DA_B=2 --use_fast_math --maxrregcount=32 --ptxas-options=-O1 --fmad=false");
    expect_list(flags->libraries, "cublas");
    expect_list(flags->include_folders, "/a /b");
    expect_list(flags->library_folders, "/c");
    flags_free(flags);
}

Test(compile_flags, reads_the_architecture_in_each_spelling) {
    static const char *const rows[][2] = {
        {"-arch=sm_86", "86"},
        {"--gpu-architecture sm_90a", "90a"},
        {"-gencode arch=compute_80,code=sm_89", "89"},
        {"-arch=native", NULL},
        {"-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Flags *flags = parse(rows[i][0], NULL);
        cr_expect_eq(g_strcmp0(flags->arch, rows[i][1]), 0, "%s", rows[i][0]);
        flags_free(flags);
    }
}

Test(compile_flags, lets_the_device_choose_among_several_targets) {
    g_autoptr(Flags) flags =
        parse("-gencode arch=compute_90a,code=sm_90a -gencode arch=compute_80,code=sm_80", NULL);
    g_autofree char *offered = flags_choose_arch(flags, 90), *other = flags_choose_arch(flags, 86);
    cr_expect_str_eq(offered, "90a");
    cr_expect_str_eq(other, "86");
}

Test(compile_flags, refuses_what_nvcc_would) {
    static const char *const lines[] = {"-Wall", "--nonsense", "file.cu", "-O9",
                                        "-I",    "-arch=90",   "-"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        Error err = {0};
        cr_expect_null(parse(lines[i], &err), "%s", lines[i]);
        cr_expect_eq(err.kind, ERROR_USAGE);
        error_clear(&err);
    }
}

Test(compile_flags, keeps_its_own_folders_absolute_and_leaves_another_tools_alone) {
    Flags *flags = parse("-Ia\\,b,c -L d -Xcompiler -isystem,e", NULL);
    g_autofree char *here = g_get_current_dir(), *given = g_strjoinv(" ", flags->given);
    g_autofree char *expected =
        g_strdup_printf("-I%s/a\\,b,%s/c -L %s/d -Xcompiler -isystem,e", here, here, here);
    cr_expect_str_eq(given, expected);
    flags_free(flags);
}
