#include <criterion/criterion.h>

#include "runtime/launch/limits.h"

static const DeviceLimits h100 = {1024,  {1024, 1024, 64}, {INT32_MAX, 65535, 65535},
                                  65536, 232448,           132};
static const KernelLimits light = {"k", 32, 1024, 1024, 48128};

static void expect_refusal(KernelLimits kernel, Geometry geometry, cudaError_t status,
                           const char *words) {
    Error err = {0};
    cr_expect_eq(limits_check(&h100, &kernel, &geometry, &err), status, "for: %s", words);
    cr_assert_eq(err.kind, ERROR_LAUNCH, "for: %s", words);
    cr_expect_not_null(strstr(err.message, words), "got: %s", err.message);
    error_clear(&err);
}

Test(limits, a_launch_at_every_limit_can_start) {
    Geometry geometry = {{INT32_MAX, 65535, 65535}, {4, 4, 64}, 48128};
    Error err = {0};
    cr_expect_eq(limits_check(&h100, &light, &geometry, &err), cudaSuccess);
    cr_expect_null(err.message);
}

Test(limits, each_bad_shape_gets_its_sum) {
    const struct {
        Geometry geometry;
        const char *words;
    } cases[] = {
        {{{0, 1, 1}, {1, 1, 1}, 0}, "its grid is 0 x 1 x 1"},
        {{{1, 1, 1}, {8, 8, 0}, 0}, "its block is 8 x 8 x 0"},
        {{{1, 1, 1}, {1025, 1, 1}, 0}, "1025 threads is over this device's limit of 1024 a block"},
        {{{1, 1, 1}, {64, 32, 1}, 0}, "64 x 32 x 1 = 2048 threads"},
        {{{1, 1, 1}, {1u << 31, 1u << 31, 4}, 0}, "1024 threads would fit"},
        {{{1, 1, 1}, {2, 1, 65}, 0}, "block.z = 65 is over this device's limit of 64"},
        {{{3, 65536, 1}, {1, 1, 1}, 0}, "a grid of 3 x 65535 x 1 would fit"},
        {{{UINT32_MAX, 1, 1}, {1, 1, 1}, 0}, "(-1 as an int)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_refusal(light, cases[i].geometry, cudaErrorInvalidConfiguration, cases[i].words);
}

Test(limits, registers_are_multiplied_out) {
    KernelLimits heavy = {"k", 96, 640, 0, 49152};
    expect_refusal(heavy, (Geometry){{1, 1, 1}, {1024, 1, 1}, 0}, cudaErrorLaunchOutOfResources,
                   "96 registers x 1024 threads is over this device's limit of 65536 a block; "
                   "640 threads would fit");
    expect_refusal(heavy, (Geometry){{1, 1, 1}, {672, 1, 1}, 0}, cudaErrorLaunchOutOfResources,
                   "672 threads, rounded up");
    expect_refusal(heavy, (Geometry){{1, 1, 1}, {2048, 1, 1}, 0}, cudaErrorInvalidConfiguration,
                   "640 threads would fit");
}

Test(limits, launch_bounds_are_not_blamed_on_registers) {
    expect_refusal((KernelLimits){"k", 96, 128, 0, 49152}, (Geometry){{1, 1, 1}, {256, 1, 1}, 0},
                   cudaErrorInvalidValue, "256 threads is over its __launch_bounds__ of 128");
}

Test(limits, shared_memory_names_the_call_that_raises_the_limit) {
    Geometry geometry = {{1, 1, 1}, {1, 1, 1}, 48129};
    expect_refusal(light, geometry, cudaErrorInvalidValue,
                   "1024 static + 48129 dynamic bytes of shared memory is over its limit of 49152");
    expect_refusal(light, geometry, cudaErrorInvalidValue,
                   "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 48129)");
    geometry.shared_bytes = SIZE_MAX;
    expect_refusal(light, geometry, cudaErrorInvalidValue,
                   "this device's limit of 232448 a block; 231424 dynamic bytes would fit");
}

Test(limits, a_cooperative_grid_must_be_resident) {
    Geometry geometry = {{132, 2, 1}, {1024, 1, 1}, 0};
    Error err = {0};
    cr_expect_eq(limits_check_cooperative(&h100, &light, &geometry, 2, &err), cudaSuccess);
    cr_assert_eq(limits_check_cooperative(&h100, &light, &geometry, 1, &err),
                 cudaErrorCooperativeLaunchTooLarge);
    cr_expect_not_null(strstr(err.message, "264 blocks is over 132 multiprocessors x 1"));
    error_clear(&err);
}
