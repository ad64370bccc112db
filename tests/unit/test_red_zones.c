#include <criterion/criterion.h>

#include "runtime/memory/memory.h"
#include "runtime/memory/red_zones.h"
#include "tests/unit/fake_launcher.h"

TestSuite(red_zones, .init = fake_launcher_install);

static char *allocate(uint64_t bytes) {
    uint64_t address;
    Error err = {0};
    cr_assert_eq(memory_allocate(&(MemoryRequest){.size = bytes}, &address, &err), cudaSuccess);
    return (char *)address;
}

static void start_unchecked_launch(void) {
    red_zones_paint(NULL);
    red_zones_expose();
}

Test(red_zones, a_write_beside_an_allocation_is_found_once) {
    static const struct {
        uint64_t bytes;
        int64_t offset;
    } writes[] = {{400, 400}, {400, -1}, {512, 700}, {0, 0}, {(3 << 20) + 4, (3 << 20) + 4}};
    for (size_t i = 0; i < G_N_ELEMENTS(writes); i++) {
        char *array = allocate(writes[i].bytes);
        allocate(8);
        start_unchecked_launch();
        array[writes[i].offset] = 1;
        RedZoneDamage damage;
        cr_assert(red_zones_examine(&damage));
        cr_expect_eq(damage.allocation.address, (uint64_t)array);
        cr_expect_eq(damage.offset, writes[i].offset);
        cr_expect_eq(damage.others, 0);
        start_unchecked_launch();
        cr_expect_not(red_zones_examine(&damage));
    }
}

Test(red_zones, damage_is_found_among_many_arrays_that_lie_far_apart) {
    enum { BYTES = 100000 };
    char *arrays[60];
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        arrays[i] = allocate(BYTES);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        start_unchecked_launch();
        int64_t offset = i % 2 ? -3 : BYTES + 5;
        arrays[i][offset] = 1;
        RedZoneDamage damage;
        cr_assert(red_zones_examine(&damage));
        cr_expect_eq(damage.allocation.address, (uint64_t)arrays[i]);
        cr_expect_eq(damage.offset, offset);
        cr_expect_eq(damage.others, 0);
    }
}

Test(red_zones, damage_outlasts_a_free) {
    char *array = allocate(100);
    start_unchecked_launch();
    array[100] = 1;
    Error err = {0};
    cr_assert_eq(memory_free((uint64_t)array, 0, &err), cudaSuccess);
    RedZoneDamage damage;
    cr_assert(red_zones_examine(&damage));
    cr_expect_eq(damage.offset, 100);
}

Test(red_zones, many_full_allocations_raise_no_alarm_and_take_one_copy) {
    char *arrays[500];
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        arrays[i] = allocate(i);
    start_unchecked_launch();
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        memset(arrays[i], 1, i);
    RedZoneDamage damage;
    cr_expect_not(red_zones_examine(&damage));
    cr_expect_eq(fake_launcher.copies, 1);
}
