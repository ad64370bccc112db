#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/check/bounds_table.h"
#include "runtime/device/device.h"
#include "runtime/instrument/support.h"

static size_t sent_bytes;

static cudaError_t copy(void *to, const void *from, size_t bytes,
                        cudaStream_t stream G_GNUC_UNUSED) {
    sent_bytes += bytes;
    memcpy(to, from, bytes);
    return cudaSuccess;
}

static cudaError_t fill(void *to, int byte, size_t bytes, cudaStream_t stream G_GNUC_UNUSED) {
    memset(to, byte, bytes);
    return cudaSuccess;
}

static SlotBounds on_device[SLOT_COUNT], expected[SLOT_COUNT];
static BoundsTable table;
static GArray *allocations;

static void set_up(void) {
    static const Device device = {.copy = copy, .fill = fill};
    device_use(&device);
    memset(on_device, 1, sizeof on_device);
    cr_assert_eq(bounds_table_open(&table, (uint64_t)on_device, NULL), cudaSuccess);
    allocations = g_array_new(false, false, sizeof(SlotBounds));
}

TestSuite(bounds_table, .init = set_up);

static SlotBounds add(uint32_t slot, uint64_t bytes, uint64_t flags) {
    uint64_t begin = SLOTS_BASE + ((uint64_t)slot << SLOT_SHIFT);
    SlotBounds bounds = {begin | flags, begin + bytes};
    g_array_append_val(allocations, bounds);
    return bounds;
}

static void update(void) {
    sent_bytes = 0;
    cr_assert_eq(bounds_table_update(&table, allocations, NULL), cudaSuccess);
}

Test(bounds_table, holds_exactly_the_latest_allocations) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 24; round++) {
        uint32_t step = 4U << round / 2;
        memset(expected, 0, sizeof expected);
        g_array_set_size(allocations, 0);
        for (uint32_t slot = 0; slot < MIN(600 * step, SLOT_COUNT); slot += step) {
            uint32_t slots = (uint32_t)g_rand_int_range(random, 0, 4);
            if (!slots)
                continue;
            SlotBounds bounds = add(slot, (uint64_t)slots << SLOT_SHIFT,
                                    g_rand_boolean(random) ? TWIN_READ_ONLY : 0);
            while (slots--)
                expected[slot + slots] = bounds;
        }
        update();
        cr_assert(memcmp(on_device, expected, sizeof expected) == 0, "round %d", round);
    }
}

Test(bounds_table, sends_only_what_has_changed) {
    for (uint32_t slot = 0; slot < 500; slot++)
        add(slot * 1000, 4, 0);
    update();
    add(7, 4, 0);
    update();
    cr_expect_eq(sent_bytes, sizeof(SlotBounds));
    cr_expect_eq(on_device[7].end - on_device[7].begin, 4);
}

Test(bounds_table, gives_a_contested_entry_to_the_largest) {
    add(5, 16, TWIN_READ_ONLY);
    SlotBounds largest = add(5 + SLOT_COUNT, 64, 0);
    add(5 + 2 * SLOT_COUNT, 32, 0);
    update();
    cr_expect_eq(on_device[5].begin, largest.begin);
}

static bool is_resident(uint32_t slot) {
    unsigned char state = 0;
    uintptr_t address = (uintptr_t)&slots_bounds()[slot];
    cr_assert_eq(mincore((void *)(address - address % (uintptr_t)getpagesize()), 1, &state), 0);
    return state & 1;
}

Test(slots, give_back_a_page_of_their_table_with_its_last_allocation) {
    enum { SLOT = SLOT_COUNT / 4 };
    uint64_t first = SLOTS_BASE + ((uint64_t)SLOT << SLOT_SHIFT),
             second = first + (1 << SLOT_SHIFT);
    slots_occupy(first, first + 4);
    slots_occupy(second, second + 4);
    slots_vacate(first, first + 4);
    cr_expect_eq(slots_bounds()[SLOT + 1].begin, second);
    slots_vacate(second, second + 4);
    cr_expect_not(is_resident(SLOT));
}
