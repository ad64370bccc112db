#include <criterion/criterion.h>

#include "kernel/compile/cache/cache.h"
#include "kernel/compile/toolkit.h"
#include "kernel/system/scratch.h"

static char *folder;

static void set_up(void) {
    folder = g_dir_make_tmp("icuda [test] XXXXXX", NULL);
}

static void tear_down(void) {
    scratch_remove(folder);
}

TestSuite(toolkit, .init = set_up, .fini = tear_down);

static Toolkit *find_among(const char *root, const char *const *files) {
    g_autofree char *home = g_build_filename(folder, root, NULL);
    for (; *files; files++) {
        g_autofree char *path = g_build_filename(home, *files, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        g_mkdir_with_parents(parent, 0700);
        cr_assert(g_file_set_contents(path, "", 0, NULL));
    }
    g_setenv("CUDA_HOME", home, true);
    return toolkit_find();
}

Test(toolkit, finds_an_installation_by_its_variable) {
    Toolkit *toolkit =
        find_among("cuda", (const char *[]){"include/cuda_runtime.h", "include/crt/host_defines.h",
                                            "include/cccl/cub/cub.cuh", "lib64/libnvrtc.so.13",
                                            "lib64/libcudart.so.13", NULL});
    cr_expect(g_str_has_suffix(toolkit->nvrtc, "/cuda/lib64/libnvrtc.so.13"));
    cr_expect_not_null(strstr(toolkit->cudart, "[test]"));
    cr_expect(toolkit_has_header(toolkit, "cub/cub.cuh"));
    cr_expect_not(toolkit_has_header(toolkit, "vector"));
    toolkit_free(toolkit);
}

Test(toolkit, joins_the_parts_of_split_wheels) {
    Toolkit *toolkit = find_among("nvidia", (const char *[]){"cuda_runtime/include/cuda_runtime.h",
                                                             "cuda_nvcc/include/crt/host_defines.h",
                                                             "cuda_nvrtc/lib/libnvrtc.so.12",
                                                             "cuda_runtime/lib/libcudart.so.12",
                                                             "cu13/lib/libcublas.so.13", NULL});
    cr_expect_null(toolkit_find_library(toolkit, "cublas"), "CUDA 13's wheels are no part of it");
    cr_expect(g_str_has_suffix(toolkit->nvrtc, "cuda_nvrtc/lib/libnvrtc.so.12"));
    cr_expect(g_str_has_suffix(toolkit->cudart, "cuda_runtime/lib/libcudart.so.12"));
    toolkit_free(toolkit);
}

Test(toolkit, passes_over_a_host_compiler_that_does_not_exist) {
    g_setenv("CXX", "no-such-compiler", true);
    Toolkit *toolkit = toolkit_find();
    cr_expect(g_str_has_suffix(toolkit->host_compiler, "++"));
    toolkit_free(toolkit);
}

Test(toolkit, finds_cupti_among_the_extras_unless_it_is_turned_off) {
    const char *const files[] = {"extras/CUPTI/lib64/libcupti.so.13",
                                 "include/cuda_runtime.h",
                                 "include/crt/host_defines.h",
                                 "lib64/libnvrtc.so.13",
                                 "lib64/libcudart.so.13",
                                 NULL};
    Toolkit *toolkit = find_among("cuda", files);
    cr_expect(toolkit->cupti && g_str_has_suffix(toolkit->cupti, files[0]));
    toolkit_free(toolkit);
    g_setenv("ICUDA_CUPTI", "", true);
    toolkit = toolkit_find();
    cr_expect_null(toolkit->cupti);
    toolkit_free(toolkit);
}
