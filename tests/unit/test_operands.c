#include <criterion/criterion.h>
#include <string.h>

#include "runtime/check/operands.h"
#include "runtime/check/tensor_maps.h"
#include "runtime/memory/memory.h"
#include "tests/unit/fake_launcher.h"

// Above a 32-bit argument, a register may hold anything.
#define DIRTY(value) (UINT64_C(0xabcdef00000000) | (uint32_t)(value))

static uint64_t a; // 64 floats.

static uint64_t allocate(uint64_t bytes) {
    uint64_t address;
    MemoryRequest request = {.kind = ALLOCATION_PLAIN, .size = bytes, .name = "a"};
    cr_assert_eq(memory_allocate(&request, &address, &(Error){0}), cudaSuccess);
    return address;
}

static void set_up(void) {
    fake_launcher_install();
    a = allocate(64 * sizeof(float));
}

TestSuite(operands, .init = set_up);

static void expect(const char *symbol, const uint64_t *arguments, const char *words) {
    Error err = {0};
    cr_assert_not_null(routines_find(symbol), "%s", symbol);
    cr_expect_eq(operands_check(routines_find(symbol), arguments, NULL, &err), !words, "%s: %s",
                 symbol, err.message ? err.message : words);
    if (words && err.message)
        cr_expect(strstr(err.message, words), "%s", err.message);
    error_clear(&err);
}

#define EXPECT(words, symbol, ...) expect(symbol, (uint64_t[24]){0, __VA_ARGS__}, words)

Test(operands, a_product_may_fill_its_arrays_but_not_pass_them) {
    EXPECT(NULL, "cublasSgemm_v2", 0, 0, DIRTY(8), 8, 8, 0, a, DIRTY(8), a, 8, 0, a, 8);
    EXPECT("A is 8 x 8, with lda = 9", "cublasSgemm_v2", 0, 0, 8, 8, 8, 0, a, 9, a, 8, 0, a, 8);
    EXPECT("cublasSgemm writes", "cublasSgemm_v2", 0, 0, 8, 8, 8, 0, a, 8, a, 8, 0, a + 4, 8);
    EXPECT("lda", "cublasDgemm_v2_64", 0, 0, 8, 8, 8, 0, a, 8, a, 8, 0, a, 8);
    EXPECT(NULL, "cublasSgemm_v2", DIRTY(1), 0, 2, 2, 32, 0, a, 32, a, 32, 0, a, 2);
    EXPECT("A is 2 x 32", "cublasSgemm_v2", DIRTY(0), 0, 2, 2, 32, 0, a, 32, a, 32, 0, a, 2);
}

Test(operands, a_call_that_the_library_refuses_or_skips_is_left_to_it) {
    EXPECT(NULL, "cublasSgemm_v2", 0, 0, 80, 80, 80, 0, a, 79, a, 80, 0, a, 80);
    EXPECT(NULL, "cublasSgemm_v2", 0, 0, 80, 0, 80, 0, a, 80, a, 80, 0, a, 80);
    cr_expect_null(routines_find("cublasCreate_v2"));
    cr_expect_null(routines_find("cusolverDnSgetrf_bufferSize"));
}

Test(operands, types_and_strides_count) {
    enum { HALF = 2, FLOAT = 0 };
    EXPECT(NULL, "cublasGemmEx", 0, 0, 8, 8, 16, 0, a, HALF, 8, a, HALF, 16, 0, a, FLOAT, 8);
    EXPECT("ldb", "cublasGemmEx", 0, 0, 8, 8, 16, 0, a, HALF, 8, a, FLOAT, 16, 0, a, FLOAT, 8);
    EXPECT(NULL, "cublasSgemmStridedBatched", 0, 0, 4, 4, 4, 0, a, 4, 16, a, 4, 0, 0, a, 4, 16, 4);
    EXPECT("strideC = 17, and batchCount = 4", "cublasSgemmStridedBatched", 0, 0, 4, 4, 4, 0, a, 4,
           16, a, 4, 0, 0, a, 4, 17, 4);
}

Test(operands, vectors_and_factorisations) {
    EXPECT(NULL, "cublasSaxpy_v2", 32, 0, a, DIRTY(-2), a, 1);
    EXPECT("incx = 2", "cublasSaxpy_v2", 33, 0, a, 2, a, 1);
    EXPECT(NULL, "cublasSgemv_v2", 0, 2, 32, 0, a, 2, a, 1, 0, a, 8);
    EXPECT("y has 32 elements", "cublasSgemv_v2", 1, 2, 32, 0, a, 2, a, 1, 0, a, 8);
    EXPECT(NULL, "cusolverDnSgetrf", 8, 8, a, 8, 0, a + 56 * sizeof(int));
    EXPECT("ipiv has 8", "cusolverDnSgetrf", 8, 8, a, 8, 0, a + 57 * sizeof(int));
    EXPECT("B is 8 x 9", "cusolverDnSgetrs", 0, 8, 9, a, 8, a, a, 8);
    EXPECT("lda = 10", "cusolverDnSpotrf", 0, 8, a, 10);
}

Test(operands, each_matrix_of_a_batch_is_checked_and_so_is_the_list) {
    uint64_t list = allocate(2 * sizeof a);
    memcpy((void *)list, (uint64_t[]){a, a + 49 * sizeof(float)}, 2 * sizeof a);
    EXPECT(NULL, "cublasSgetrfBatched", 4, list, 4, a, 0, 1);
    EXPECT("Aarray[1] is 4 x 4", "cublasSgetrfBatched", 4, list, 4, a, 0, 2);
    EXPECT("Aarray has 3 elements", "cublasSgetrfBatched", 2, list, 2, a, 0, 3);
}

Test(operands, freed_memory_is_named) {
    memory_free(a, 0, &(Error){0});
    EXPECT("freed", "cublasSaxpy_v2", 1, 0, a, 1, a, 1);
}

Test(operands, a_tensor_map_must_fit_and_is_known_by_its_bytes) {
    const uint32_t box[] = {4, 3}, steps[] = {1, 2};
    TensorShape shape = {a, sizeof(float), 2, (uint64_t[]){8, 8}, (uint64_t[]){32}, box, steps};
    Error err = {0};
    cr_expect(tensor_maps_check(&shape, &err));
    shape.strides = (uint64_t[]){48};
    cr_expect_not(tensor_maps_check(&shape, &err));
    cr_expect(strstr(err.message, "(8 x 8)") && strstr(err.message, "28 elements past"), "%s",
              err.message);
    error_clear(&err);
    char bytes[128] = "one", other[128] = "another";
    TensorMap map;
    tensor_maps_note(bytes, &shape);
    cr_expect_not(tensor_maps_find(other, &map));
    cr_expect(tensor_maps_find(bytes, &map) && map.address == a && map.box_bytes == 32);
}
