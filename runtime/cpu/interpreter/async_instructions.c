// `cp.async`, and through mbarrier.h the barriers that it can arrive at.
//
// A copy spoils its destination at once, and fills it only when its thread waits for it, so that
// neither a missing wait nor a copy over data still in use goes unseen.
#include "runtime/cpu/interpreter/access.h"
#include "runtime/cpu/interpreter/mbarrier.h"

enum { SLOT_TO, SLOT_FROM, SLOT_SOURCE_SIZE };
enum { MAX_COPY_BYTES = 16, SPOILED_BYTE = 0xff };
// Enough to fill the largest shared memory. Past it, copies complete unasked, as they may.
enum { MAX_PENDING = 1 << 16 };

typedef struct {
    char *to;
    char data[MAX_COPY_BYTES];
    uint8_t bytes, lane;
    uint32_t age; // How many groups its thread has committed since.
} PendingCopy;

typedef struct {
    Address to, from;
    size_t bytes;
    bool has_ignore_predicate; // In SLOT_SOURCE_SIZE.
} CopyForm;

static void complete(Warp *warp, Mask waiting, uint32_t least_age) {
    GArray *pending = warp->pending_copies;
    if (!pending)
        return;
    unsigned kept = 0;
    for (unsigned i = 0; i < pending->len; i++) {
        const PendingCopy *copy = &g_array_index(pending, PendingCopy, i);
        if (waiting >> copy->lane & 1 && copy->age >= least_age)
            memcpy(copy->to, copy->data, copy->bytes);
        else
            g_array_index(pending, PendingCopy, kept++) = *copy;
    }
    g_array_set_size(pending, kept);
}

static char *resolve(Warp *warp, const Op *op, unsigned lane, Address address, AccessKind kind,
                     size_t bytes) {
    const CopyForm *form = op->data;
    uint64_t base = ((const uint64_t *)lanes(warp, address.base))[lane];
    return access_resolve(warp, op, lane, (Access){address.space, kind, bytes, form->bytes},
                          base + (uint64_t)address.offset);
}

// The rest of the destination gets zeros.
static size_t source_bytes(const Warp *warp, const Op *op, unsigned lane) {
    const CopyForm *form = op->data;
    if (form->has_ignore_predicate)
        return read_mask(warp, op->slots[SLOT_SOURCE_SIZE]) >> lane & 1 ? 0 : form->bytes;
    return MIN(((const uint32_t *)lanes(warp, op->slots[SLOT_SOURCE_SIZE]))[lane], form->bytes);
}

static void start_copy(Warp *warp, const Op *op) {
    const CopyForm *form = op->data;
    if (!warp->pending_copies)
        warp->pending_copies = g_array_new(false, false, sizeof(PendingCopy));
    if (warp->pending_copies->len >= MAX_PENDING)
        complete(warp, ALL_LANES, 0);
    EACH_LANE (lane, warp->active) {
        PendingCopy copy = {resolve(warp, op, lane, form->to, ACCESS_WRITE, form->bytes),
                            .bytes = (uint8_t)form->bytes, .lane = (uint8_t)lane};
        if (!copy.to)
            return;
        size_t bytes = source_bytes(warp, op, lane);
        const char *from = bytes ? resolve(warp, op, lane, form->from, ACCESS_READ, bytes) : "";
        if (!from)
            return;
        memcpy(copy.data, from, bytes);
        memset(copy.to, SPOILED_BYTE, form->bytes);
        g_array_append_val(warp->pending_copies, copy);
    }
}

static void commit_group(Warp *warp, G_GNUC_UNUSED const Op *op) {
    for (unsigned i = 0; warp->pending_copies && i < warp->pending_copies->len; i++) {
        PendingCopy *copy = &g_array_index(warp->pending_copies, PendingCopy, i);
        copy->age += warp->active >> copy->lane & 1;
    }
}

// Its mode is the least age of the copies that it waits for.
static void wait_for_copies(Warp *warp, const Op *op) {
    complete(warp, warp->active, op->mode);
}

// `type` is that of the operand that says how much to read.
static bool emit_copy(Decoder *decoder, const PtxInstruction *instruction, PtxType type) {
    if (!ptx_has(instruction, "ca") && !ptx_has(instruction, "cg"))
        return false;
    const PtxOperand *size = decoder_operand(decoder, 2);
    if (size->kind != PTX_INTEGER || (size->bits != 4 && size->bits != 8 && size->bits != 16))
        return false;
    bool has_source_size =
        instruction->operand_count > (ptx_has(instruction, "L2::cache_hint") ? 4U : 3U);
    const PtxOperand *source_size = has_source_size ? decoder_operand(decoder, 3) : size;
    CopyForm form = {decoder_address(decoder, 0, PTX_SHARED),
                     decoder_address(decoder, 1, PTX_GLOBAL), size->bits, type == PTX_PRED};
    return decoder_emit(decoder,
                        (Op){start_copy,
                             {[SLOT_TO] = form.to.base,
                              [SLOT_FROM] = form.from.base,
                              [SLOT_SOURCE_SIZE] = decoder_source(decoder, source_size, type)},
                             .data = decoder_keep(decoder, &form, sizeof form)});
}

static bool decode_wait_group(Decoder *decoder) {
    const PtxOperand *allowed = decoder_operand(decoder, 0);
    return allowed->kind == PTX_INTEGER && allowed->bits < UINT32_MAX &&
           decoder_emit(decoder, (Op){wait_for_copies, .mode = (uint32_t)allowed->bits + 1});
}

static bool decode_async(Decoder *decoder, const PtxInstruction *instruction) {
    if (!ptx_has(instruction, "async") || ptx_has(instruction, "bulk"))
        return false;
    if (ptx_has(instruction, "commit_group"))
        return decoder_emit(decoder, (Op){.run = commit_group});
    if (ptx_has(instruction, "wait_group"))
        return decode_wait_group(decoder);
    if (ptx_has(instruction, "wait_all"))
        return decoder_emit(decoder, (Op){.run = wait_for_copies});
    if (ptx_has(instruction, "mbarrier"))
        return decoder_emit(decoder, (Op){.run = wait_for_copies}) &&
               mbarrier_decode_copies_arrival(decoder, instruction);
    return emit_copy(decoder, instruction, PTX_U32);
}

static bool decode_ignorable_copy(Decoder *decoder, const PtxInstruction *instruction) {
    return emit_copy(decoder, instruction, PTX_PRED);
}

const InstructionRow async_instructions[] = {
    {"cp", decode_async},
    {"cp", decode_ignorable_copy},
    {"mbarrier", mbarrier_decode},
    {0},
};
