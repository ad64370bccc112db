#include "runtime/cpu/interpreter/native_service.h"

#include <stdlib.h>

#include "runtime/cpu/interpreter/transfer.h"
#include "runtime/cpu/interpreter/window.h"
#include "runtime/shared/numbers.h"

// Notes the memory around `base`, which `op` has just been allowed to touch.
static void note_site(const Warp *warp, const Op *op, uint64_t base, NativeSite *site) {
    uint64_t bytes = ptx_type_bytes(op->source->types[0]);
    if (base - site->begin < site->starts[CONSECUTIVE] * bytes)
        return;
    Window window = window_find(warp, (Transfer){op->mode}.space, base + (uint64_t)op->offset);
    uint64_t skipped = round_up(window.begin, bytes) - window.begin;
    if (window.lane_stride || window.size < skipped + bytes)
        return;
    uint64_t count = (window.size - skipped) / bytes;
    *site = (NativeSite){window.begin + skipped - (uint64_t)op->offset,
                         window.bytes + skipped,
                         {[SAME] = count, [CONSECUTIVE] = count - MIN(count, HALF_LANES - 1)}};
}

// The handler finds its operands in the call, which stands in for the register file.
static bool transfer(NativeCall *call, uint32_t place, NativeSite *site, Mask active) {
    Warp *warp = &call->warps[call->number];
    Op op = g_array_index(warp->block->launch->grid->program->ops, Op, place);
    op.slots[0] = offsetof(NativeCall, values);
    op.slots[BASE_SLOT] = offsetof(NativeCall, addresses);
    char *registers = warp->registers;
    warp->registers = (char *)call;
    warp->active = active;
    op.run(warp, &op);
    warp->registers = registers;
    if (warp->block->has_failed)
        return false;
    note_site(warp, &op, call->addresses[__builtin_ctz(active)], site);
    return true;
}

static bool handle(NativeCall *call, uint32_t place, uint32_t end, Mask group) {
    Warp *warp = &call->warps[call->number];
    const Op *ops = &g_array_index(warp->block->launch->grid->program->ops, Op, 0);
    if (ops[place].role == OP_MEETING && warp_guarded(warp, &ops[place], group) != warp->live)
        return false;
    warp->schedule->fuel = call->fuel;
    for (const Op *op = ops + place; op < ops + end && !warp->block->has_failed; op++)
        if ((warp->active = warp_guarded(warp, op, group)))
            op->run(warp, op);
    call->fuel = warp->schedule->fuel;
    return !warp->block->has_failed;
}

NativeCall *native_service_new(const Block *block, const NativeCode *code) {
    NativeCall *call = aligned_alloc(_Alignof(NativeCall), sizeof *call);
    if (!call)
        return NULL;
    *call = (NativeCall){.transfer = transfer,
                         .handle = handle,
                         .sites = g_new0(NativeSite, code->site_count + 1),
                         .warps = block->warps};
    for (unsigned number = 0; number < block->warp_count; number++)
        call->files[number] = block->warps[number].registers;
    return call;
}

void native_service_free(NativeCall *call) {
    if (call)
        g_free(call->sites);
    free(call);
}
