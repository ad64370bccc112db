#include <criterion/criterion.h>

#include "runtime/shared/warp_request.h"

// Each group of `sharing` lanes is `stride` bytes after the last.
static WarpRequest strided(uint32_t width, uint64_t stride, int sharing, Service service) {
    WarpRequest request = {.lanes = UINT32_MAX, width, service, width};
    for (int lane = 0; lane < REQUEST_LANES; lane++)
        request.addresses[lane] = (uint64_t)(lane / sharing) * stride;
    return request;
}

static unsigned wavefronts(uint32_t width, uint64_t stride, int sharing, Service service) {
    WarpRequest request = strided(width, stride, sharing, service);
    return request_wavefronts(&request);
}

Test(warp_request, sectors_do_not_depend_on_the_order_of_the_lanes) {
    WarpRequest request = strided(4, 8, 1, SERVED_LOAD), mixed = request;
    for (int lane = 0; lane < REQUEST_LANES; lane++)
        mixed.addresses[lane] = request.addresses[(lane * 13 + 5) % REQUEST_LANES];
    cr_assert_eq(request_sectors(&request), 8);
    cr_assert_eq(request_sectors(&mixed), 8);
    cr_assert_eq(request_ideal(&mixed, 8, false), 4);
    request.lanes = 0x80000003;
    cr_assert_eq(request_sectors(&request), 2);
    cr_assert_eq(request_ideal(&request, 2, false), 1);
}

Test(warp_request, a_stride_conflicts_as_often_as_it_divides_the_banks) {
    for (unsigned words = 1; words <= 96; words++) {
        unsigned power = words & -words;
        cr_assert_eq(wavefronts(4, UINT64_C(4) * words, 1, SERVED_LOAD),
                     power < BANK_COUNT ? power : BANK_COUNT);
    }
}

Test(warp_request, only_an_atomic_waits_at_one_word) {
    cr_assert_eq(wavefronts(4, 0, 1, SERVED_STORE), 1);
    cr_assert_eq(wavefronts(1, 1, 1, SERVED_STORE), 1);
    cr_assert_eq(wavefronts(4, 4, 8, SERVED_APART), 8);
    WarpRequest request = strided(4, 4, 8, SERVED_APART);
    cr_assert_eq(request_collisions(&request), 28);
}

Test(warp_request, a_wide_load_merges_phases_whose_lanes_go_in_pairs) {
    cr_assert_eq(wavefronts(8, 8, 1, SERVED_LOAD), 2);
    cr_assert_eq(wavefronts(8, 8, 2, SERVED_LOAD), 1);
    cr_assert_eq(wavefronts(8, 8, 2, SERVED_STORE), 2);
    cr_assert_eq(wavefronts(16, 16, 1, SERVED_LOAD), 4);
    cr_assert_eq(wavefronts(16, 16, 2, SERVED_LOAD), 2);
    cr_assert_eq(wavefronts(16, 128, 1, SERVED_LOAD), 32);
}
