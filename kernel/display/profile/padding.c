#include "kernel/display/profile/padding.h"

// One that the compiler merged comes apart again, if it is no longer aligned.
static unsigned padded_wavefronts(WarpRequest request, uint64_t row_bytes, uint64_t added_bytes) {
    uint64_t bits = 0;
    for (int lane = 0; lane < REQUEST_LANES; lane++)
        bits |= request.addresses[lane] += request.addresses[lane] / row_bytes * added_bytes;
    unsigned parts = 1;
    for (; request.width > request.part_width && bits % request.width; request.width /= 2)
        parts *= 2;
    return parts * request_wavefronts(&request);
}

// Infinite if the padding would misalign the access.
static double padded_cost(const ProfileAccess *access, uint64_t row_bytes, uint64_t added_bytes) {
    double before = 0, after = 0;
    for (size_t at = 0; at + sizeof(Pattern) <= access->patterns.count; at += sizeof(Pattern)) {
        Pattern pattern;
        memcpy(&pattern, access->patterns.at + at, sizeof pattern);
        if (added_bytes % MAX(pattern.request.part_width, 1))
            return G_MAXDOUBLE;
        before += pattern.count * request_wavefronts(&pattern.request);
        after += pattern.count * padded_wavefronts(pattern.request, row_bytes, added_bytes);
    }
    return before > 0 ? access->cost * after / before : access->cost;
}

static bool is_beside(const ProfileAccess *other, const ProfileAccess *access) {
    return other->space == MEMORY_SHARED && g_str_equal(other->array.label, access->array.label);
}

Padding padding_find(const KernelProfile *kernel, const ProfileAccess *access, uint64_t row) {
    uint64_t element = MAX(access->array.element_bytes, 1), row_bytes = MAX(row, 1) * element;
    double now = 0, ideal = 0;
    LIST_EACH (ProfileAccess, other, kernel->accesses) {
        now += is_beside(other, access) ? other->cost : 0;
        ideal += is_beside(other, access) ? other->ideal : 0;
    }
    Padding best = {row, 0, access->cost};
    // It has to take half of this access's excess from the whole; more has to gain clearly.
    double to_beat = now - (access->cost - access->ideal) / 2 + 0.5;
    for (uint64_t added = 1; added <= MAX(WAVEFRONT_BYTES / element, 1) && to_beat > ideal;
         added++) {
        double total = 0;
        LIST_EACH (ProfileAccess, other, kernel->accesses)
            total += is_beside(other, access) ? padded_cost(other, row_bytes, added * element) : 0;
        if (total < to_beat) {
            best = (Padding){row, added, padded_cost(access, row_bytes, added * element)};
            to_beat = total * 0.95;
        }
    }
    return best;
}
