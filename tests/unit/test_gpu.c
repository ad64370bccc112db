// The real GPU, through the device interface and the allocator.
#include <criterion/criterion.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/worker/choice.h"
#include "tests/unit/doomed_worker.h"

#define MIB (UINT64_C(1) << 20)
#define EXPECT_OK(call) expect_ok((call), #call)

static const Device *gpu;
static Error err;

static void expect_ok(cudaError_t status, const char *call) {
    cr_expect_eq(status, cudaSuccess, "%s gave %d", call, status);
}

static void open_gpu(void) {
    setenv("ICUDA_DEVICE", "gpu", true);
    device_set_opener(device_choice_open);
    if (device_open_status() == cudaErrorNoDevice)
        cr_skip_test("there is no GPU");
    gpu = device_get(&err);
    cr_assert_not_null(gpu, "%s", err.message);
}

static void *allocate_as(AllocationKind kind, uint64_t size) {
    uint64_t address = 0;
    if (memory_allocate(&(MemoryRequest){.kind = kind, .size = size}, &address, &err))
        cr_assert_fail("%s", err.message);
    return (void *)address;
}

static void *allocate(uint64_t size) {
    return allocate_as(ALLOCATION_PLAIN, size);
}

static void release(void *pointer) {
    if (memory_free((uintptr_t)pointer, 0, &err))
        cr_assert_fail("%s", err.message);
}

static bool copy_now(void *to, const void *from, size_t bytes) {
    return !gpu->copy(to, from, bytes, NULL) && !gpu->stream_synchronize(NULL);
}

static char *toolkit_path(const char *name) {
    const char *home = getenv("CUDA_HOME");
    return g_build_filename(home ? home : "/usr/local/cuda", name, NULL);
}

static DeviceModule *compile_and_load(const char *source) {
    DeviceIdentity identity;
    EXPECT_OK(gpu->identify(0, &identity));
    g_autofree char *folder = g_dir_make_tmp("icuda-test-XXXXXX", NULL);
    g_autofree char *input = g_build_filename(folder, "test.cu", NULL);
    g_autofree char *cubin = g_build_filename(folder, "test.cubin", NULL);
    g_autofree char *arch = g_strdup_printf("-arch=sm_%d", identity.arch);
    g_autofree char *nvcc = toolkit_path("bin/nvcc");
    char *argv[] = {nvcc, "-cubin", arch, input, "-o", cubin, NULL};
    int status = -1;
    g_file_set_contents(input, source, -1, NULL);
    g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL);
    DeviceModule *module = NULL;
    EXPECT_OK(gpu->module_load(&(DeviceCode){.cubin_path = cubin}, &module, &(Error){0}));
    unlink(input);
    unlink(cubin);
    rmdir(folder);
    cr_assert_eq(status, 0, "%s failed", nvcc);
    return module;
}

Test(gpu, properties_are_those_that_cudart_gives) {
    open_gpu();
    g_autofree char *path = toolkit_path("lib64/libcudart.so");
    void *cudart = dlopen(path, RTLD_NOW);
    if (!cudart)
        cr_skip_test("there is no %s", path);
    cudaError_t (*get_properties)(struct cudaDeviceProp *, int);
    *(void **)&get_properties = dlsym(cudart, G_STRINGIFY(cudaGetDeviceProperties));
    struct cudaDeviceProp ours, theirs = {0};
    EXPECT_OK(device_properties(gpu, 0, &ours));
    EXPECT_OK(get_properties(&theirs, 0));
    cr_expect_str_eq(ours.name, theirs.name);
    cr_expect_arr_eq(&ours.uuid, &theirs.uuid, sizeof ours.uuid);
    for (size_t at = offsetof(struct cudaDeviceProp, totalGlobalMem);
         at < offsetof(struct cudaDeviceProp, reserved); at += sizeof(int))
        cr_expect_arr_eq((char *)&ours + at, (char *)&theirs + at, sizeof(int), "at offset %zu",
                         at);
    cr_expect_eq(gpu->select(gpu->count()), cudaErrorInvalidDevice);
}

Test(gpu, copies_and_fills_go_in_every_direction) {
    open_gpu();
    char *small = allocate(16), *large = allocate(300 * MIB), *end = large + 300 * MIB - 16;
    char *pinned = allocate_as(ALLOCATION_PINNED, 16);
    char host[16] = "abcdefghijklmno", back[16] = "";
    cr_expect(copy_now(small, host, 16) && copy_now(end, small, 16) && copy_now(pinned, end, 16));
    cr_expect_str_eq(pinned, host);
    cr_expect(copy_now(back, host, 16));
    cr_expect_str_eq(back, host);

    EXPECT_OK(gpu->fill(small, '.', 15, NULL));
    EXPECT_OK(gpu->fill_2d(small + 3, 5, '#', 1, 3, NULL));
    EXPECT_OK(gpu->copy_2d(end, 7, host, 3, 2, 2, NULL));
    EXPECT_OK(gpu->copy_2d(small, 5, end, 7, 2, 2, NULL));
    EXPECT_OK(gpu->copy_2d(back, 5, small, 5, 5, 3, NULL));
    EXPECT_OK(gpu->synchronize());
    cr_expect_str_eq(back, "ab.#.de.#....#.");
    EXPECT_OK(gpu->copy(small, host, 0, NULL));
    release(small);
    release(large);
    release(pinned);
}

static void set_flag(void *flag) {
    *(bool *)flag = true;
}

static void *launch_from_new_thread(void *launch) {
    return GINT_TO_POINTER(gpu->launch(launch));
}

static const char add_source[] =
    "__device__ int step = 3;\n"
    "extern \"C\" __global__ void add(char times, int *x) { x[threadIdx.x] += times * step; }\n";

Test(gpu, a_module_tells_of_its_kernels_and_globals) {
    open_gpu();
    DeviceModule *module = compile_and_load(add_source);
    DeviceKernel *kernel = NULL;
    cr_expect_eq(gpu->module_kernel(module, "missing", &kernel), cudaErrorSymbolNotFound);
    EXPECT_OK(gpu->module_kernel(module, "add", &kernel));
    size_t offset = 0, bytes = 0;
    EXPECT_OK(gpu->kernel_parameter(kernel, 1, &offset, &bytes));
    cr_expect(offset == 8 && bytes == 8);
    cr_expect_eq(gpu->kernel_parameter(kernel, 2, &offset, &bytes), cudaErrorInvalidValue);

    struct cudaFuncAttributes attributes;
    EXPECT_OK(gpu->kernel_set_attribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
    EXPECT_OK(gpu->kernel_attributes(kernel, &attributes));
    cr_expect(attributes.numRegs > 0 && attributes.maxDynamicSharedSizeBytes == 1024);
    int blocks = 0, step = 0;
    EXPECT_OK(gpu->kernel_occupancy(kernel, 256, 0, &blocks));
    cr_expect_gt(blocks, 0);

    uint64_t address = 0;
    EXPECT_OK(gpu->module_global(module, "step", &address, &bytes));
    cr_expect(copy_now(&step, (void *)address, sizeof step) && step == 3);
    EXPECT_OK(gpu->get_limit(cudaLimitPrintfFifoSize, &bytes));
    cr_expect_geq(bytes, 64 * MIB);
}

Test(gpu, launches_run_in_order_between_events) {
    open_gpu();
    char times = 2;
    int *x = allocate(32 * sizeof *x), last = 0;
    DeviceLaunch launch = {
        .grid = {1, 1, 1}, .block = {32, 1, 1}, .arguments = (void *[]){&times, &x}};
    cudaEvent_t start, end;
    EXPECT_OK(gpu->module_kernel(compile_and_load(add_source), "add", &launch.kernel));
    EXPECT_OK(gpu->stream_create(cudaStreamNonBlocking, 0, &launch.stream));
    EXPECT_OK(gpu->event_create(0, &start));
    EXPECT_OK(gpu->event_create(0, &end));

    bool called = false;
    EXPECT_OK(gpu->fill(x, 0, 32 * sizeof *x, launch.stream));
    EXPECT_OK(gpu->event_record(start, launch.stream));
    cr_expect_null(g_thread_join(g_thread_new("user", launch_from_new_thread, &launch)));
    launch.cooperative = true;
    EXPECT_OK(gpu->launch(&launch));
    EXPECT_OK(gpu->stream_call_host(launch.stream, set_flag, &called));
    EXPECT_OK(gpu->event_record(end, launch.stream));
    EXPECT_OK(gpu->stream_wait_event(NULL, end, 0));
    cr_expect(copy_now(&last, x + 31, sizeof last) && called);
    cr_expect_eq(last, 12);

    float elapsed_ms = 0;
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusActive;
    EXPECT_OK(gpu->event_synchronize(end));
    EXPECT_OK(gpu->event_query(end));
    EXPECT_OK(gpu->event_elapsed(start, end, &elapsed_ms));
    EXPECT_OK(gpu->stream_query(launch.stream));
    EXPECT_OK(gpu->stream_capture_status(launch.stream, &capture));
    cr_expect(elapsed_ms > 0 && capture == cudaStreamCaptureStatusNone);
    EXPECT_OK(gpu->event_destroy(start));
    EXPECT_OK(gpu->event_destroy(end));
    EXPECT_OK(gpu->stream_destroy(launch.stream));
}

static size_t free_bytes(void) {
    size_t available = 0, total = 0;
    EXPECT_OK(memory_info(&available, &total));
    return available;
}

// --verbose shows what each costs.
Test(gpu, allocating_and_freeing_in_a_loop_leaks_nothing) {
    open_gpu();
    release(allocate(4));
    size_t before = free_bytes();
    const struct {
        uint64_t size;
        int rounds;
    } loops[] = {{256, 5000}, {4 * MIB, 1000}, {100 * MIB, 200}, {1024 * MIB, 50}};
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
        gint64 start_us = g_get_monotonic_time();
        for (int round = 0; round < loops[i].rounds; round++)
            release(allocate(loops[i].size));
        cr_log_info("%zu bytes: %.0f us to allocate and free", (size_t)loops[i].size,
                    (double)(g_get_monotonic_time() - start_us) / loops[i].rounds);
    }
    cr_expect_geq(free_bytes() + 8 * MIB, before);
}

Test(gpu, ten_thousand_small_allocations_take_little_memory) {
    open_gpu();
    size_t before = free_bytes();
    for (int i = 0; i < 10000; i++)
        allocate(100);
    size_t taken = before - free_bytes();
    cr_log_info("they took %zu bytes", taken);
    cr_expect_lt(taken, 200 * MIB);
}

static struct {
    bool no_gpu;
    uint64_t addresses[3];
} * left;
static const uint64_t left_sizes[] = {8, 8, 1024 * MIB};

static void write_addresses(void) {
    left->no_gpu = device_open_status() == cudaErrorNoDevice;
    if (left->no_gpu)
        return;
    WORKER_CHECK((gpu = device_get(&err)) != NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(left_sizes); i++) {
        uint64_t *address = &left->addresses[i];
        WORKER_CHECK(!memory_allocate(&(MemoryRequest){.size = left_sizes[i]}, address, &err));
        WORKER_CHECK(copy_now((void *)(*address + left_sizes[i] - 8), address, 8));
    }
}

static void read_addresses(void) {
    WORKER_CHECK(memory_restore(&err));
    gpu = device_get(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(left_sizes); i++) {
        uint64_t value = 0;
        WORKER_CHECK(copy_now(&value, (void *)(left->addresses[i] + left_sizes[i] - 8), 8));
        WORKER_CHECK(value == left->addresses[i]);
    }
}

static void free_addresses(void) {
    read_addresses();
    size_t before = 0, after = 0, total = 0;
    WORKER_CHECK(!memory_info(&before, &total));
    WORKER_CHECK(!memory_free(left->addresses[2], 0, &err));
    WORKER_CHECK(!memory_info(&after, &total));
    WORKER_CHECK(after >= before + 1000 * MIB);
}

// This process stays clear of the driver, which does not survive a fork.
Test(gpu, memory_outlives_killed_workers_until_it_is_freed) {
    setenv("ICUDA_DEVICE", "gpu", true);
    device_set_opener(device_choice_open);
    left = doomed_worker_share(sizeof *left);
    static MemoryKeeper *keeper;
    keeper = memory_keeper_new(&err);
    cr_assert(doomed_worker_run(keeper, write_addresses));
    if (left->no_gpu)
        cr_skip_test("there is no GPU");
    cr_expect(doomed_worker_run(keeper, read_addresses));
    cr_expect(doomed_worker_run(keeper, free_addresses));
    memory_keeper_free(keeper);
}
