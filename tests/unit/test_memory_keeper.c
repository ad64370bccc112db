#include <criterion/criterion.h>
#include <string.h>

#include "runtime/memory/memory.h"
#include "tests/unit/doomed_worker.h"
#include "tests/unit/fake_device.h"

enum { LARGE_BYTES = 300 << 20, MANY = 1500 };

static MemoryKeeper *keeper;
static Error err;
static struct {
    uint64_t small, large, variable, freed, scratch, pinned;
} * left; // What one worker leaves for the next.

static char *describe(Site site) {
    return g_strdup_printf("In[1]:%d", (int)site);
}

static void set_up(void) {
    fake_device_install();
    running_install((Runner){.describe = describe});
    left = doomed_worker_share(sizeof *left);
    keeper = memory_keeper_new(&err);
    cr_assert_not_null(keeper);
}

static void tear_down(void) {
    memory_keeper_free(keeper);
}

TestSuite(memory_keeper, .init = set_up, .fini = tear_down);

static uint64_t allocate(MemoryRequest request, const char *text) {
    uint64_t address = 0;
    WORKER_CHECK(memory_allocate(&request, &address, &err) == cudaSuccess);
    g_strlcpy((char *)address, text, request.size);
    return address;
}

static int count_descriptors(void) {
    g_autoptr(GDir) entries = g_dir_open("/proc/self/fd", 0, NULL);
    int count = 0;
    while (g_dir_read_name(entries))
        count++;
    return count;
}

static void allocate_each_kind(void) {
    ArrayLayout layout = {.rank = 2, .shape = {4, 2}, .element_size = 4, .type = "float"};
    left->freed = allocate((MemoryRequest){.size = 32}, "freed");
    left->small = allocate(
        (MemoryRequest){.kind = ALLOCATION_ARRAY, .size = 32, .site = 5, .layout = &layout},
        "small");
    left->large = allocate((MemoryRequest){.size = LARGE_BYTES}, "large");
    left->variable = allocate(
        (MemoryRequest){.kind = ALLOCATION_VARIABLE, .size = 16, .name = "counter"}, "variable");
    left->scratch = allocate((MemoryRequest){.kind = ALLOCATION_INTERNAL, .size = 8 << 20}, "");
    left->pinned = allocate((MemoryRequest){.kind = ALLOCATION_PINNED, .size = 8}, "");
    WORKER_CHECK(memory_free(left->freed, 0, &err) == cudaSuccess);
}

static void find_what_was_left(void) {
    WORKER_CHECK(memory_restore(&err));
    WORKER_CHECK(fake_device.blocks == 2);
    uint64_t newcomers[4]; // They must keep clear of the old.
    for (int i = 0; i < 4; i++)
        WORKER_CHECK((newcomers[i] = allocate((MemoryRequest){.size = 32}, "newcomer")) !=
                     left->freed);
    WORKER_CHECK(g_str_equal((char *)left->small, "small"));
    WORKER_CHECK(g_str_equal((char *)left->large, "large"));
    WORKER_CHECK(g_str_equal((char *)left->variable, "variable"));
    const Allocation *array = memory_find(left->small);
    WORKER_CHECK(array->layout.shape[1] == 2 && g_str_equal(array->layout.type, "float"));
    WORKER_CHECK(array->site == 0 && g_str_equal(array->where, "In[1]:5"));
    WORKER_CHECK(g_str_equal(memory_find(left->variable)->name, "counter"));
    WORKER_CHECK(memory_find_freed(left->freed) != NULL);
    WORKER_CHECK(!memory_find(left->scratch) && !memory_find(left->pinned));
    for (int i = 0; i < 4; i++)
        WORKER_CHECK(memory_free(newcomers[i], 0, &err) == cudaSuccess);
}

Test(memory_keeper, memory_and_its_records_outlive_one_killed_worker_after_another) {
    cr_assert(doomed_worker_run(keeper, allocate_each_kind));
    cr_expect(doomed_worker_run(keeper, find_what_was_left));
    cr_expect(doomed_worker_run(keeper, find_what_was_left));
}

Test(memory_keeper, pinned_memory_is_named_as_lost) {
    cr_assert(doomed_worker_run(keeper, allocate_each_kind));
    g_autoptr(GArray) losses = memory_keeper_losses(keeper);
    cr_assert_eq(losses->len, 1);
    cr_expect_eq(g_array_index(losses, Allocation, 0).address, left->pinned);
}

static void find_nothing(void) {
    WORKER_CHECK(memory_restore(&err) && !memory_nearest(0));
}

Test(memory_keeper, memory_that_the_device_cannot_share_is_named_as_lost) {
    fake_device.cannot_share = true;
    cr_assert(doomed_worker_run(keeper, allocate_each_kind));
    g_autoptr(GArray) losses = memory_keeper_losses(keeper);
    cr_expect_eq(losses->len, 4);
    cr_expect(doomed_worker_run(keeper, find_nothing));
}

static void fail_to_restore(void) {
    fake_device.cannot_import = true;
    WORKER_CHECK(!memory_restore(&err) && err.kind == ERROR_LOST_VALUE);
    WORKER_CHECK(strstr(err.message, "counter") != NULL);
    find_nothing();
}

Test(memory_keeper, memory_that_cannot_be_mapped_again_is_reported_once_and_released) {
    int before = count_descriptors();
    cr_assert(doomed_worker_run(keeper, allocate_each_kind));
    cr_expect(doomed_worker_run(keeper, fail_to_restore));
    cr_expect_eq(count_descriptors(), before);
}

static void allocate_many_blocks(void) {
    for (int i = 0; i < MANY; i++)
        allocate((MemoryRequest){.size = DEVICE_PAGE_BYTES}, "many");
}

static void free_many_blocks(void) {
    WORKER_CHECK(memory_restore(&err));
    g_autoptr(GPtrArray) live = memory_list();
    WORKER_CHECK(live->len == MANY);
    for (unsigned i = 0; i < live->len; i++) {
        uint64_t address = ((const Allocation *)live->pdata[i])->address;
        WORKER_CHECK(g_str_equal((char *)address, "many"));
        WORKER_CHECK(memory_free(address, 0, &err) == cudaSuccess);
    }
    size_t free_bytes, total_bytes;
    WORKER_CHECK(memory_info(&free_bytes, &total_bytes) == cudaSuccess);
}

Test(memory_keeper, holds_a_descriptor_for_each_block_until_it_is_freed) {
    int before = count_descriptors();
    cr_assert(doomed_worker_run(keeper, allocate_many_blocks));
    cr_expect_eq(count_descriptors(), before + MANY);
    cr_assert(doomed_worker_run(keeper, free_many_blocks));
    cr_expect_eq(count_descriptors(), before);
}

Test(memory_keeper, leaves_other_messages_alone) {
    cr_expect_not(memory_keeper_serve(keeper, &(Ask){.kind = ASK_MAGIC}, -1));
}
