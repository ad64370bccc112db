#include <criterion/criterion.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "runtime/api/api.h"
#include "runtime/api/cudart_loader.h"
#include "tests/unit/fake_launcher.h"

TestSuite(api, .init = fake_launcher_install);

static void expect_cell_fails(ErrorKind kind, const char *words) {
    Error err = {0};
    cr_assert_not(api_end_cell(&err));
    cr_expect_eq(err.kind, kind, "got: %s", err.message);
    cr_expect_not_null(strstr(err.message, words), "got: %s", err.message);
    error_clear(&err);
}

static void expect_cell_passes(void) {
    Error err = {0};
    cr_expect(api_end_cell(&err), "got: %s", err.message);
}

Test(api_without_device, a_cell_that_makes_no_call_opens_none) {
    api_begin_cell();
    cr_expect_eq(cudaGetLastError(), cudaSuccess);
    expect_cell_passes();
    cr_expect_not(api_take_launches(&(LaunchTable){0}, &(Store){0}));
    cr_expect_null(device_if_open());
}

Test(api_without_device, error_names_and_strings_are_those_of_libcudart) {
    const char *home = g_getenv("CUDA_HOME");
    g_autofree char *path =
        g_build_filename(home ? home : "/usr/local/cuda", "lib64", "libcudart.so", NULL);
    void *cudart = dlopen(path, RTLD_NOW);
    if (!cudart)
        cr_skip_test("the toolkit has no lib64/libcudart.so");
    cudart_use(path);
    const char *(*name)(cudaError_t);
    *(void **)&name = dlsym(cudart, "cudaGetErrorName");
    for (int status = 0; status <= cudaErrorUnknown; status++)
        cr_assert_str_eq(cudaGetErrorName(status), name(status));
    cr_expect_str_eq(cudaGetErrorString(cudaErrorInvalidValue), "invalid argument");
    cr_expect_str_eq(cudaGetErrorString(cudaErrorInvalidTexture), "invalid texture reference");
}

Test(api, the_last_error_is_returned_and_the_first_is_reported) {
    cr_expect_eq(cudaSetDevice(5), cudaErrorInvalidDevice);
    cr_expect_eq(cudaMalloc(NULL, 4), cudaErrorInvalidValue);
    cr_expect_eq(cudaPeekAtLastError(), cudaErrorInvalidValue);
    expect_cell_fails(ERROR_CUDA, "cudaSetDevice failed with cudaErrorInvalidDevice: there is no "
                                  "device 5; the highest is 1\n  In[1]:2");
    expect_cell_passes();
}

Test(api, a_collected_error_and_not_ready_fail_nothing) {
    cudaSetDevice(-1);
    cr_expect_eq(cudaGetLastError(), cudaErrorInvalidDevice);
    fake_launcher.busy = true;
    cr_expect_eq(cudaStreamQuery(NULL), cudaErrorNotReady);
    cr_expect_eq(cudaGetLastError(), cudaSuccess);
    expect_cell_passes();
}

static void *fail_a_call(void *unused) {
    cudaSetDevice(9);
    return unused;
}

Test(api, another_threads_error_is_its_own_but_fails_the_cell) {
    g_thread_join(g_thread_new("failing", fail_a_call, NULL));
    cr_expect_eq(cudaGetLastError(), cudaSuccess);
    expect_cell_fails(ERROR_CUDA, "no device 9");
}

Test(api, an_error_taken_since_a_mark_leaves_the_earlier_one) {
    cudaSetDevice(9);
    uint64_t mark = api_error_mark();
    Error err = {0};
    cr_expect(api_take_error(mark, &err));
    cudaMalloc(NULL, 4);
    cr_assert_not(api_take_error(mark, &err));
    cr_expect_not_null(strstr(err.message, "cudaMalloc"));
    error_clear(&err);
    cr_expect_eq(cudaGetLastError(), cudaErrorInvalidDevice);
}

Test(api, a_device_fault_cannot_be_collected) {
    fake_device.sticky_error = cudaErrorIllegalAddress;
    cudaDeviceSynchronize();
    cr_expect_eq(cudaGetLastError(), cudaErrorIllegalAddress);
    cr_expect_eq(cudaGetLastError(), cudaErrorIllegalAddress);
    expect_cell_fails(ERROR_INVALID_ACCESS,
                      "a kernel makes an access to an illegal address (cudaErrorIllegalAddress)");
    cr_expect(api_device_is_lost());
}

Test(api, a_cell_that_makes_no_call_does_not_wait_for_a_device_that_is_warming) {
    api_begin_cell();
    expect_cell_passes();
    cr_expect_eq(fake_device.synchronized[0], 0);
}

Test(api, the_end_of_a_cell_waits_for_every_device_that_it_used) {
    cudaSetDevice(1);
    cudaSetDevice(0);
    expect_cell_passes();
    expect_cell_passes();
    cr_expect_eq(fake_device.synchronized[0], 2);
    cr_expect_eq(fake_device.synchronized[1], 1);
}

Test(api, too_much_memory_gives_null_and_out_of_memory) {
    void *pointer = &pointer;
    size_t pitch;
    cr_expect_eq(cudaMallocPitch(&pointer, &pitch, SIZE_MAX / 2, 4), cudaErrorMemoryAllocation);
    cr_expect_null(pointer);
    expect_cell_fails(ERROR_OUT_OF_MEMORY, "In[1]:2");
}

Test(api, memory_is_freed_only_by_its_own_call) {
    void *pinned, *plain;
    cudaMallocHost(&pinned, 8);
    cudaMalloc(&plain, 8);
    cr_expect_eq(cudaFree(pinned), cudaErrorInvalidValue);
    cr_expect_eq(cudaFreeHost(plain), cudaErrorInvalidValue);
    cr_expect_eq(cudaFreeHost(pinned), cudaSuccess);
    cr_expect_eq(cudaFree(plain), cudaSuccess);
    cr_expect_eq(cudaFree(NULL), cudaSuccess);
    cr_expect_eq(cudaMemset(plain, 0, 8), cudaErrorInvalidValue);
    expect_cell_fails(ERROR_CUDA, "which cudaFreeHost frees");
}

Test(api, a_reset_keeps_memory) {
    int value = 5, back = 0;
    void *memory;
    cudaMalloc(&memory, sizeof value);
    cudaMemcpy(memory, &value, sizeof value, cudaMemcpyHostToDevice);
    cudaDeviceReset();
    cudaMemcpy(&back, memory, sizeof back, cudaMemcpyDeviceToHost);
    cr_expect_eq(back, 5);
}

Test(api, a_copy_that_overruns_or_is_reversed_copies_nothing) {
    char host[64] = {0};
    void *memory;
    cudaMalloc(&memory, 40);
    cr_expect_eq(cudaMemcpy((char *)memory + 8, host, 33, cudaMemcpyDefault),
                 cudaErrorInvalidValue);
    expect_cell_fails(ERROR_INVALID_ACCESS, "1 past the end of its 40");
    cudaMemcpy2D(host, 8, memory, SIZE_MAX, 8, 3, cudaMemcpyDeviceToHost);
    expect_cell_fails(ERROR_INVALID_ACCESS, "cudaMemcpy2D reads");
    cudaMemcpy(host, memory, 40, cudaMemcpyHostToDevice);
    expect_cell_fails(ERROR_INVALID_ACCESS, "the destination comes first");
    cr_expect_eq(fake_launcher.copies, 0);
}

Test(api, a_3d_copy_takes_the_box_that_it_names) {
    char all[3][4][5], part[2][2][3];
    for (size_t i = 0; i < sizeof all; i++)
        ((char *)all)[i] = (char)i;
    struct cudaPitchedPtr box;
    struct cudaExtent whole = {5, 4, 3};
    cudaMalloc3D(&box, whole);
    cudaMemcpy3D(&(struct cudaMemcpy3DParms){
        .srcPtr = {all, 5, 5, 4}, .dstPtr = box, .extent = whole, .kind = cudaMemcpyHostToDevice});
    cudaMemcpy3D(&(struct cudaMemcpy3DParms){.srcPtr = box,
                                             .srcPos = {2, 1, 1},
                                             .dstPtr = {part, 3, 3, 2},
                                             .extent = {3, 2, 2},
                                             .kind = cudaMemcpyDeviceToHost});
    expect_cell_passes();
    cr_expect_eq(part[0][0][0], all[1][1][2]);
    cr_expect_eq(part[1][1][2], all[2][2][4]);
}
