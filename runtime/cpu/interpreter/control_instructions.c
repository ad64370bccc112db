// Branches, the ends of a thread, what does nothing, and through calls.h calls and returns.
#include "runtime/cpu/interpreter/calls.h"
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/warp.h"

static bool emit_branch(Decoder *decoder, const PtxOperand *label) {
    return label->kind == PTX_LABEL && decoder_emit(decoder, (Op){.offset = label->index});
}

static bool decode_bra(Decoder *decoder, const PtxInstruction *instruction) {
    (void)instruction;
    return emit_branch(decoder, decoder_operand(decoder, 0));
}

// It is followed by one branch for each of its `mode` targets.
static void branch_by_index(Warp *warp, const Op *op) {
    const uint32_t *indices = lanes(warp, op->slots[0]);
    EACH_LANE (lane, warp->active) {
        if (indices[lane] >= op->mode) {
            warp_fail(warp, op, lane, cudaErrorInvalidPc, ERROR_INVALID_ACCESS,
                      "jumps outside its switch");
            return;
        }
        warp_jump(warp, 1U << lane, warp_place_of(warp, op) + 1 + indices[lane]);
    }
}

static bool decode_brx(Decoder *decoder, const PtxInstruction *instruction) {
    (void)instruction;
    const PtxOperand *labels = decoder_operand(decoder, 1);
    Slot index = decoder_source_at(decoder, 0, PTX_U32);
    bool ok =
        decoder_emit(decoder, (Op){branch_by_index, {index}, .mode = (uint32_t)labels->item_count});
    for (size_t i = 0; ok && i < labels->item_count; i++)
        ok = emit_branch(decoder, &labels->items[i]);
    return ok;
}

static void exit_thread(Warp *warp, const Op *op) {
    (void)op;
    warp_exit(warp);
}

static bool decode_exit(Decoder *decoder, const PtxInstruction *instruction) {
    (void)instruction;
    if (!decoder->routine->function->is_entry)
        decoder_emit(decoder, (Op){.run = calls_unwind});
    return decoder_emit(decoder, (Op){.run = exit_thread, .role = OP_EXIT});
}

static bool decode_ret(Decoder *decoder, const PtxInstruction *instruction) {
    return decoder->routine->function->is_entry
               ? decode_exit(decoder, instruction)
               : decoder_emit(decoder, (Op){calls_return, .data = decoder->routine});
}

static void trap(Warp *warp, const Op *op) {
    warp_fail(warp, op, (unsigned)__builtin_ctz(warp->active), cudaErrorLaunchFailure, ERROR_CUDA,
              "stops at a trap");
}

static bool decode_trap(Decoder *decoder, const PtxInstruction *instruction) {
    (void)instruction;
    return decoder_emit(decoder, (Op){.run = trap});
}

// For hints to caches and counters that this device does not have. Nothing reads a policy, so even
// `createpolicy` need not write one.
static bool decode_nothing(Decoder *decoder, const PtxInstruction *instruction) {
    (void)decoder, (void)instruction;
    return true;
}

const InstructionRow control_instructions[] = {
    {"bra", decode_bra},
    {"brx", decode_brx},
    {"call", calls_decode},
    {"ret", decode_ret},
    {"exit", decode_exit},
    {"trap", decode_trap},
    {"brkpt", decode_trap},
    {"pmevent", decode_nothing},
    {"prefetch", decode_nothing},
    {"prefetchu", decode_nothing},
    {"createpolicy", decode_nothing},
    {"applypriority", decode_nothing},
    {"discard", decode_nothing},
    {0},
};
