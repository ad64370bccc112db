#include "runtime/memory/reservation.h"

#define GIB (UINT64_C(1) << 30)
#define LEAST_BYTES GIB

void reservation_inherit(SlotRange range) {
    // A stray write may have changed it.
    if (range.bytes >= LEAST_BYTES && range.bytes <= WIDE_SLOTS_BYTES &&
        !(range.bytes & (range.bytes - 1)))
        slot_range = range;
}

static cudaError_t reserve_exactly(const Device *device, uint64_t address, uint64_t bytes) {
    uint64_t given = address;
    cudaError_t status = device->reserve(&given, bytes);
    if (status || given == address)
        return status;
    device->unreserve(given, bytes);
    return cudaErrorAlreadyMapped;
}

static bool would_give(const Device *device, uint64_t address, uint64_t bytes) {
    if (reserve_exactly(device, address, bytes))
        return false;
    device->unreserve(address, bytes);
    return true;
}

// All of it or none.
static cudaError_t reserve_in_pieces(const Device *device, uint64_t base, uint64_t bytes) {
    uint64_t piece = MIN(bytes, RESERVATION_PIECE_BYTES), done = 0;
    cudaError_t status = cudaSuccess;
    while (done < bytes && !(status = reserve_exactly(device, base + done, piece)))
        done += piece;
    for (; status && done > 0; done -= piece)
        device->unreserve(base + done - piece, piece);
    return status;
}

cudaError_t reservation_renew(const Device *device) {
    return reserve_in_pieces(device, slot_range.base, slot_range.bytes);
}

static bool take_wide(const Device *device) {
    return !device->has_few_addresses && !addresses_are_few() &&
           would_give(device, WIDE_SLOTS_BASE - 2 * GIB, GIB) &&
           !reserve_in_pieces(device, WIDE_SLOTS_BASE, WIDE_SLOTS_BYTES);
}

// A device that puts the range elsewhere may still give that place to a worker which asks for it.
static bool take_narrow(const Device *device, uint64_t wanted, uint64_t bytes, SlotRange *range) {
    uint64_t base = wanted;
    if (device->reserve(&base, bytes))
        return false;
    *range = (SlotRange){.base = base, .bytes = bytes};
    if (base == wanted)
        return true;
    device->unreserve(base, bytes);
    bool takes_hints = would_give(device, base + bytes / 4, bytes / 4);
    if (device->reserve(&range->base, bytes))
        return false;
    range->is_transient = !takes_hints || range->base != base;
    return true;
}

static SlotRange take_any(const Device *device) {
    if (take_wide(device))
        return (SlotRange){.base = WIDE_SLOTS_BASE, .bytes = WIDE_SLOTS_BYTES};
    // Above the driver's own allocations, and below the arena.
    uint64_t wanted = (addresses_are_few() ? 128 : 256) * GIB;
    uint64_t most = MIN((addresses_are_few() ? 64 : 256) * GIB, WIDE_SLOTS_BYTES);
    SlotRange range;
    for (uint64_t bytes = most; bytes >= LEAST_BYTES; bytes /= 2)
        if (take_narrow(device, wanted, bytes, &range))
            return range;
    return (SlotRange){0};
}

// Other threads read it with no lock, so on an ordinary machine it is never written.
void reservation_choose(const Device *device) {
    SlotRange range = take_any(device);
    if (range.base != slot_range.base || range.bytes != slot_range.bytes ||
        range.is_transient != slot_range.is_transient)
        slot_range = range;
}
