#include <criterion/criterion.h>

#include "runtime/shared/compatibility.h"

static void expect_verdict(bool suits, Error *err, const char *pattern) {
    cr_expect_eq(suits, !pattern);
    if (!suits && pattern)
        cr_expect(g_pattern_match_simple(pattern, err->message), "got: %s", err->message);
    error_clear(err);
}

static void expect_driver(int toolkit, int driver, const char *pattern) {
    Error err = {0};
    expect_verdict(compatibility_check_driver(toolkit, driver, &err), &err, pattern);
}

static void expect_gpu(int toolkit, int arch, const char *pattern) {
    Error err = {0};
    expect_verdict(compatibility_check_gpu(toolkit, "G", arch, &err), &err, pattern);
}

Test(compatibility, a_driver_must_have_the_toolkits_major_version) {
    expect_driver(12090, 12040, NULL);
    expect_driver(12020, 13000, NULL);
    expect_driver(13010, 13000, NULL);
    expect_driver(13000, 12080, "*for CUDA 12.8*CUDA 13.0*version 580*Or install CUDA 12,*");
    expect_driver(12020, 12020, "*version 550*");
}

Test(compatibility, a_toolkit_compiles_only_for_the_gpus_of_its_time) {
    expect_gpu(12090, 60, NULL);
    expect_gpu(13000, 75, NULL);
    expect_gpu(12080, 120, NULL);
    expect_gpu(14000, 130, NULL);
    expect_gpu(13000, 60, "G (sm_60) is too old*Install CUDA 12,*");
    expect_gpu(13000, 70, "G (sm_70) is too old*Install CUDA 12,*");
    expect_gpu(12040, 120, "G (sm_120) is too new*CUDA 12.4*Install CUDA 12.8 or later*");
    expect_gpu(12090, 110, "*Install CUDA 13.0 or later*");
}
