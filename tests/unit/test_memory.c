#include <criterion/criterion.h>
#include <string.h>

#include "runtime/base/variables.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/report.h"
#include "runtime/memory/reservation.h"
#include "runtime/memory/slots.h"
#include "tests/unit/fake_device.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

static Error err;

// A site here is a line number.
static char *describe(Site site) {
    return site ? g_strdup_printf("In[1]:%d", (int)site) : NULL;
}

static void set_up(void) {
    fake_device_install();
    running_install((Runner){.describe = describe});
}

static void tear_down(void) {
    error_clear(&err);
}

TestSuite(memory, .init = set_up, .fini = tear_down);

static uint64_t allocate_as(MemoryRequest request) {
    uint64_t address = 0;
    if (memory_allocate(&request, &address, &err))
        cr_assert_fail("%s", err.message);
    return address;
}

static uint64_t allocate(uint64_t size) {
    return allocate_as((MemoryRequest){.size = size});
}

static void release(uint64_t address) {
    if (memory_free(address, 0, &err))
        cr_assert_fail("%s", err.message);
}

static void declare_pointer(const char *name, const uint64_t *storage) {
    variables_put(
        (Variable){name, "void*", (uintptr_t)storage, sizeof *storage, .element.type = "void"});
}

static void expect_message(const char *part) {
    cr_expect_not_null(strstr(err.message, part), "no \"%s\" in: %s", part, err.message);
}

Test(memory, any_address_inside_finds_its_allocation) {
    const uint64_t sizes[] = {1,        1000,     2 * MIB - 512, 2 * MIB - 511, 2 * MIB,
                              12 * MIB, 14 * MIB, 64 * MIB,      GIB + 1};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        uint64_t begin = allocate(sizes[i]), end = begin + sizes[i];
        cr_expect_eq(begin % 512, 0);
        *(char *)begin = *(char *)(end - 1) = 1;
        cr_expect_eq(memory_find(end - 1)->address, begin);
        cr_expect_null(memory_find(end));
        cr_expect_null(memory_find(begin - 1));
        cr_expect_eq(memory_nearest(end + MIB)->address, begin);
        cr_expect_eq(memory_nearest(begin - MIB)->address, begin);
        cr_expect_eq(slots_bounds()[slot_of(begin)].end, end);
        cr_expect_eq(slots_bounds()[slot_of(end - 1)].begin, begin);
        release(begin);
        cr_expect_eq(slots_bounds()[slot_of(end - 1)].end, 0);
    }
}

Test(memory, an_empty_allocation_has_an_address_of_its_own) {
    uint64_t first = allocate(0), second = allocate(0);
    cr_expect_neq(first, second);
    cr_expect_eq(memory_find(first)->size, 0);
    release(first);
}

Test(memory, a_few_allocations_lie_beyond_the_reach_of_an_int_index) {
    uint64_t addresses[100];
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        addresses[i] = allocate(4);
        for (size_t j = 0; j < i; j++)
            cr_assert_gt(llabs((long long)(addresses[i] - addresses[j])), 16LL << 30);
    }
}

Test(memory, ten_thousand_small_allocations_share_a_few_blocks) {
    for (int i = 0; i < 10000; i++)
        allocate(100);
    cr_expect_leq(fake_device.blocks, 8);
    cr_expect_eq(memory_find(allocate(3 * GIB))->size, 3 * GIB);
}

Test(memory, a_short_overrun_reaches_no_neighbour) {
    char *before = (char *)allocate(256), *middle = (char *)allocate(256),
         *after = (char *)allocate(256);
    memset(middle - POOL_RED_ZONE_BYTES, 1, 256 + 2 * POOL_RED_ZONE_BYTES);
    cr_expect_eq(fake_device.blocks, 1);
    cr_expect_null(memchr(before, 1, 256));
    cr_expect_null(memchr(after, 1, 256));
}

Test(memory, a_loop_reuses_its_blocks_and_no_address) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < 1000; i++) {
        uint64_t small = allocate(64), large = allocate(100 * MIB);
        cr_assert(g_hash_table_add(seen, (void *)small) && g_hash_table_add(seen, (void *)large));
        release(small);
        release(large);
    }
    cr_expect_eq(fake_device.blocks_ever_created, 2);
}

Test(memory, large_allocations_go_round_the_range_without_meeting_a_live_one) {
    uint64_t kept = allocate(GIB);
    for (int i = 0; i < 2000; i++) {
        uint64_t address = allocate(2 * GIB);
        cr_assert(address > kept + GIB + MIB || address + 2 * GIB + MIB < kept);
        cr_assert(slots_contain(address + 2 * GIB));
        cr_assert_eq(address / RESERVATION_PIECE_BYTES,
                     (address + 2 * GIB - 1) / RESERVATION_PIECE_BYTES);
        release(address);
    }
}

Test(memory, spare_blocks_are_given_back_under_pressure) {
    release(allocate(100 * MIB));
    cr_expect_eq(fake_device.blocks, 1);
    release(allocate(FAKE_DEVICE_BYTES));
    release(allocate(100 * MIB));
    size_t free_bytes = 0, total_bytes = 0;
    cr_assert_eq(memory_info(&free_bytes, &total_bytes), cudaSuccess);
    cr_expect_eq(free_bytes, total_bytes);
}

Test(memory, random_use_keeps_every_allocation_intact_and_leaks_nothing) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    enum { PLACES = 64 };
    uint64_t addresses[PLACES] = {0}, sizes[PLACES] = {0};
    for (int step = 0; step < 6000 + PLACES; step++) {
        int i = step < 6000 ? g_rand_int_range(random, 0, PLACES) : step - 6000;
        if (addresses[i]) {
            const char *bytes = (const char *)addresses[i];
            cr_assert(bytes[0] == i && memcmp(bytes, bytes + 1, sizes[i] - 1) == 0, "step %d",
                      step);
            release(addresses[i]);
            addresses[i] = 0;
        } else if (step < 6000) {
            sizes[i] = (uint64_t)g_rand_int_range(random, 1, 2 << g_rand_int_range(random, 1, 22));
            addresses[i] = allocate(sizes[i]);
            memset((void *)addresses[i], i, sizes[i]);
        }
    }
    size_t free_bytes = 0, total_bytes = 0;
    memory_info(&free_bytes, &total_bytes);
    cr_expect_eq(fake_device.blocks, 0);
    cr_expect_null(memory_nearest(WIDE_SLOTS_BASE));
}

static void *allocate_and_free_often(void *mark) {
    for (int i = 0; i < 500; i++) {
        Error own = {0};
        uint64_t address = 0;
        if (memory_allocate(&(MemoryRequest){.size = sizeof mark}, &address, &own))
            return NULL;
        *(void *volatile *)address = mark;
        g_thread_yield();
        if (*(void *volatile *)address != mark || memory_free(address, 0, &own))
            return NULL;
    }
    return mark;
}

Test(memory, threads_allocate_at_once) {
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("user", allocate_and_free_often, &threads[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        cr_expect_eq(g_thread_join(threads[i]), &threads[i]);
}

Test(memory, free_waits_for_the_device_that_holds_the_memory) {
    const Device *device = device_get(NULL);
    uint64_t on_first = allocate(4);
    device->select(1);
    cr_expect_neq(memory_find(allocate(4))->block, memory_find(on_first)->block);
    release(on_first);
    cr_expect_eq(fake_device.synchronized[0], 1);
    cr_expect_eq(device->current(), 1);
}

Test(memory, free_on_a_failed_device_keeps_the_memory) {
    uint64_t address = allocate(4);
    fake_device.sticky_error = cudaErrorIllegalAddress;
    cr_expect_eq(memory_free(address, 0, &err), cudaErrorIllegalAddress);
    cr_expect_not_null(memory_find(address));
}

Test(memory, a_bad_free_says_what_the_address_is) {
    uint64_t p = allocate_as((MemoryRequest){.size = 64, .site = 2});
    declare_pointer("p", &p);
    cr_expect_eq(memory_free(p + 8, 0, &err), cudaErrorInvalidValue);
    expect_message("8 bytes into p");
    cr_expect_eq(memory_free((uintptr_t)&p, 0, &err), cudaErrorInvalidValue);
    expect_message("did not allocate");
    cr_expect_eq(memory_free(p, 7, &err), cudaSuccess);
    cr_expect_eq(memory_free(p, 9, &err), cudaErrorInvalidValue);
    expect_message("p: it was already freed at In[1]:7");
    cr_expect_str_eq(memory_find_freed(p + 63)->where, "In[1]:2");
}

Test(memory, only_recently_freed_allocations_are_remembered) {
    uint64_t first = allocate(4);
    release(first);
    for (int i = 1; i < LEDGER_FREED_LIMIT; i++)
        release(allocate(4));
    cr_expect_not_null(memory_find_freed(first));
    release(allocate(4));
    cr_expect_null(memory_find_freed(first));
}

Test(memory, pinned_and_managed_memory_is_listed_in_order_with_the_rest) {
    const AllocationKind kinds[] = {ALLOCATION_MANAGED, ALLOCATION_PLAIN, ALLOCATION_PINNED,
                                    ALLOCATION_ARRAY};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        allocate_as((MemoryRequest){.kind = kinds[i], .size = 32});
    g_autoptr(GPtrArray) live = memory_list();
    cr_assert_eq(live->len, G_N_ELEMENTS(kinds));
    for (unsigned i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        cr_expect_eq(allocation->kind, kinds[i]);
        cr_expect_eq(memory_find(allocation->address + 31), allocation);
        release(allocation->address);
    }
    cr_expect_null(memory_nearest(0));
}

Test(memory, an_array_goes_by_its_own_name_then_an_alias_then_its_origin) {
    uint64_t x =
        allocate_as((MemoryRequest){.kind = ALLOCATION_ARRAY, .size = 4, .site = 3, .name = "x"});
    uint64_t alias = x;
    const Allocation *array = memory_find(x);
    declare_pointer("alias", &alias);
    declare_pointer("x", &x);
    cr_expect_str_eq(allocation_name(array), "x");
    x = 0;
    cr_expect_str_eq(allocation_name(array), "alias");
    alias = 0;
    g_autofree char *label = allocation_label(array);
    cr_expect_str_eq(label, "unnamed memory (once x) allocated at In[1]:3");
}

Test(memory, running_out_names_the_largest_holders_first) {
    uint64_t small = allocate(2 * MIB), hog = allocate(2 * GIB), address = 1;
    declare_pointer("small", &small);
    declare_pointer("hog", &hog);
    for (int i = 0; i < 8; i++)
        allocate_as((MemoryRequest){.size = 128 * MIB, .site = 4});
    MemoryRequest request = {.size = 3 * GIB, .name = "big"};
    cr_assert_eq(memory_allocate(&request, &address, &err), cudaErrorMemoryAllocation);
    cr_expect_eq(err.kind, ERROR_OUT_OF_MEMORY);
    cr_expect_eq(address, 0);
    cr_expect(g_pattern_match_simple("*3.0 GiB for big*1022.0 MiB free*2.0 GiB  hog\n*"
                                     "1.0 GiB*In[1]:4 (8 allocations)\n*small",
                                     err.message),
              "%s", err.message);
}

Test(memory, an_absurd_size_never_reaches_the_device) {
    const AllocationKind kinds[] = {ALLOCATION_PLAIN, ALLOCATION_PINNED, ALLOCATION_MANAGED};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        uint64_t address;
        MemoryRequest request = {.kind = kinds[i], .size = UINT64_MAX};
        cr_expect_eq(memory_allocate(&request, &address, &err), cudaErrorMemoryAllocation);
    }
    cr_expect_eq(fake_device.blocks_ever_created, 0);
}
