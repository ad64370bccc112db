#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/cpu_capacity.h"
#include "runtime/cpu/cpu_model.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/architecture.h"
#include "runtime/shared/hardware.h"
#include "runtime/worker/choice.h"
#include "tests/unit/fake_device.h"

Test(device, an_unknown_choice_is_refused_every_time) {
    setenv("ICUDA_DEVICE", "tpu", true);
    device_set_opener(device_choice_open);
    for (int i = 0; i < 2; i++) {
        Error err = {0};
        cr_assert_null(device_get(&err));
        cr_expect_eq(err.kind, ERROR_USAGE);
        cr_expect_not_null(strstr(err.message, "\"tpu\""), "%s", err.message);
        error_clear(&err);
    }
}

Test(device, with_no_gpu_to_see_allocating_says_so) {
    setenv("ICUDA_DEVICE", "gpu", true);
    device_set_opener(device_choice_open);
    setenv("CUDA_VISIBLE_DEVICES", "", true);
    device_warm(NULL);
    Error err = {0};
    uint64_t address;
    cr_assert_neq(memory_allocate(&(MemoryRequest){.size = 4}, &address, &err), cudaSuccess);
    cr_expect_not_null(strstr(err.message, "NVIDIA GPU"), "%s", err.message);
    cr_expect_null(device_if_open());
    error_clear(&err);
}

Test(device, properties_come_from_the_attributes_of_the_same_meaning) {
    fake_device_install();
    struct cudaDeviceProp properties;
    cr_assert_eq(device_properties(device_get(NULL), 1, &properties), cudaSuccess);
    cr_expect_str_eq(properties.name, "Fake");
    cr_expect_eq(properties.totalGlobalMem, FAKE_DEVICE_BYTES);
    cr_expect_eq(properties.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
    cr_expect_eq(properties.maxGridSize[2], cudaDevAttrMaxGridDimZ);
    cr_expect_eq(device_properties(device_get(NULL), 2, &properties), cudaErrorInvalidDevice);
}

static void write_file(const char *root, const char *name, const char *text) {
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    cr_assert(g_file_set_contents(path, text, -1, NULL));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

Test(hardware, a_gpu_shows_on_the_bus_or_as_a_device_file) {
    g_autofree char *root = g_dir_make_tmp("icuda-test-XXXXXX", NULL);
    write_file(root, "dev/nvidiactl", "");
    write_file(root, "sys/bus/pci/devices/a/vendor", "0x10de\n");
    write_file(root, "sys/bus/pci/devices/a/class", "0x040300\n");
    cr_expect_not(hardware_has_gpu(root), "a sound device is no GPU");
    write_file(root, "sys/bus/pci/devices/a/class", "0x030200\n");
    cr_expect(hardware_has_gpu(root));
    write_file(root, "sys/bus/pci/devices/a/vendor", "0x8086\n");
    cr_expect_not(hardware_has_gpu(root));
    write_file(root, "dev/nvidia3", "");
    cr_expect(hardware_has_gpu(root));
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

Test(cpu_capacity, is_the_least_limit_of_the_group_and_those_above_it) {
    g_autofree char *root = g_dir_make_tmp("icuda-test-XXXXXX", NULL);
    write_file(root, "proc/self/cgroup", "0::/user/job\n");
    write_file(root, "sys/fs/cgroup/user/job/memory.max", "max\n");
    write_file(root, "sys/fs/cgroup/user/memory.max", "3000000\n");
    cr_expect_eq(cpu_capacity_bytes(root), 3000000);
    write_file(root, "proc/self/cgroup", "5:cpu:/\n4:memory:/elsewhere\n");
    write_file(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000\n");
    cr_expect_eq(cpu_capacity_bytes(root), 2000000);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

Test(cpu_model, registers_limit_the_block_and_the_occupancy) {
    cr_expect_eq(architecture_block_threads(64), 1024);
    cr_expect_eq(architecture_block_threads(65), 896);
    cr_expect_eq(architecture_block_threads(255), 256);
    struct cudaFuncAttributes kernel = {
        .numRegs = 40, .maxThreadsPerBlock = 1024, .preferredShmemCarveout = -1};
    cr_expect_eq(cpu_model_occupancy(&kernel, 256, 0), 6);
    cr_expect_eq(cpu_model_occupancy(&kernel, 256, 1), 0, "it may have no dynamic shared memory");
}
