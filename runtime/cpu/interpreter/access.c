#include "runtime/cpu/interpreter/access.h"

#include <inttypes.h>

#include "runtime/cpu/interpreter/window.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/text.h"

char *access_peek(const Warp *warp, unsigned lane, PtxSpace space, uint64_t address, size_t *room) {
    Window window = window_find(warp, space, address);
    uint64_t offset = address - window.begin;
    *room = offset < window.size ? window.size - offset : 0;
    return *room ? window.bytes + lane * window.lane_stride + offset : NULL;
}

static void fail_out_of_bounds(Warp *warp, const Op *op, unsigned lane, Access access,
                               uint64_t address) {
    static const char *const memories[] = {[PTX_SHARED] = "the block's shared memory",
                                           [PTX_LOCAL] = "the thread's local memory",
                                           [PTX_PARAM] = "the kernel's parameters"};
    const char *verb = access.kind == ACCESS_READ ? "reads" : "writes";
    Window window = window_find(warp, access.space, address);
    const Grid *grid = warp->block->launch->grid;
    const Allocation *array = memory_find(address);
    if (array && window.space == PTX_GLOBAL && window_is_barred(grid, address)) {
        g_autofree char *label = allocation_label(array);
        warp_fail(warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
                  "%s %s, which is on device %d, from device %d without peer access", verb, label,
                  array->device, grid->device);
    } else if (window.space == PTX_GLOBAL || window.space == PTX_CONST) {
        warp->block->bad_address = address;
        warp_fail(warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
                  "%s %zu byte%s at 0x%" PRIx64 ", outside device memory", verb, access.bytes,
                  text_plural(access.bytes), address);
    } else {
        warp_fail(warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
                  "%s at byte %" PRId64 " of %s, which has %" PRIu64 " bytes", verb,
                  (int64_t)(address - window.begin), memories[window.space], window.size);
    }
}

char *access_resolve(Warp *warp, const Op *op, unsigned lane, Access access, uint64_t address) {
    size_t room = 0;
    char *bytes = access_peek(warp, lane, access.space, address, &room);
    if (!bytes || room < access.bytes) {
        fail_out_of_bounds(warp, op, lane, access, address);
        return NULL;
    }
    if (access.alignment > 1 && address % access.alignment != 0) {
        warp_fail(warp, op, lane, cudaErrorMisalignedAddress, ERROR_INVALID_ACCESS,
                  "%s %zu bytes at 0x%" PRIx64 ", which is misaligned: it is no multiple of %zu",
                  access.kind == ACCESS_READ ? "reads" : "writes", access.bytes, address,
                  access.alignment);
        return NULL;
    }
    return bytes;
}
