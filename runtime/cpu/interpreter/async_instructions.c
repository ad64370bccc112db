// `cp.async`, and through async_instructions.c the barriers that it can arrive at.
//
// A copy spoils its destination at once, and fills it only when its thread waits for it, so that
// neither a missing wait nor a copy over data still in use goes unseen.
#include "runtime/cpu/interpreter/access.h"

#include "runtime/cpu/interpreter/block.h"
#include "runtime/cpu/interpreter/decoder.h"

// The barriers that live in eight bytes of shared memory, as sm_80 has them.

Decode mbarrier_decode;
// Emits the arrival of `cp.async.mbarrier.arrive`, for once the thread's copies are complete.
Decode mbarrier_decode_copies_arrival;

enum { SLOT_RESULT, SLOT_ADDRESS, SLOT_OPERAND };
enum { MAX_COUNT = (1 << 20) - 1, SIGNATURE = 0x5ba44e };

// An arrival's token is the state before it.
typedef union {
    uint64_t bits;
    __extension__ struct { uint64_t pending : 20, expected : 20, phase : 1, signature : 23; };
} State;

// One thread's part in an instruction.
typedef struct {
    State state;
    uint64_t operand, result;
} Step;

// Returns what the thread did wrong, or NULL.
typedef const char *Action(Step *step);

typedef struct {
    const char *name, *variant; // Its modifiers.
    Action *act;
    PtxType result, operand; // An operand that is left out is 1.
} BarrierForm;

static const char *initialise(Step *step) {
    if (!step->operand || step->operand > MAX_COUNT)
        return "an mbarrier's count must be from 1 to 1048575";
    step->state =
        (State){.pending = step->operand, .expected = step->operand, .signature = SIGNATURE};
    return NULL;
}

static const char *invalidate(Step *step) {
    step->state.signature = 0;
    return NULL;
}

static const char *arrive(Step *step) {
    if (step->operand > step->state.pending)
        return "more arrivals at an mbarrier than it expects";
    step->result = step->state.bits;
    step->state.pending -= step->operand;
    if (!step->state.pending) {
        step->state.pending = step->state.expected;
        step->state.phase ^= 1;
    }
    return NULL;
}

static const char *arrive_and_drop(Step *step) {
    step->state.expected -= step->operand;
    return arrive(step);
}

// It raises the pending count, and its own arrival lowers it again.
static const char *arrive_uncounted(G_GNUC_UNUSED Step *step) {
    return NULL;
}

static const char *test_token(Step *step) {
    step->result = (State){step->operand}.phase != step->state.phase;
    return NULL;
}

static const char *test_parity(Step *step) {
    step->result = (step->operand & 1) != step->state.phase;
    return NULL;
}

static const BarrierForm forms[] = {
    {"init", NULL, initialise, PTX_NO_TYPE, PTX_U32},
    {"inval", NULL, invalidate, PTX_NO_TYPE, PTX_U32},
    {"arrive", NULL, arrive, PTX_B64, PTX_U32},
    {"arrive_drop", NULL, arrive_and_drop, PTX_B64, PTX_U32},
    {"test_wait", "parity", test_parity, PTX_PRED, PTX_U32},
    {"test_wait", NULL, test_token, PTX_PRED, PTX_B64},
    {"try_wait", "parity", test_parity, PTX_PRED, PTX_U32},
    {"try_wait", NULL, test_token, PTX_PRED, PTX_B64},
};

static bool run_lane(Warp *warp, const Op *op, unsigned lane, uint64_t *result) {
    const BarrierForm *form = op->data;
    uint64_t address =
        ((const uint64_t *)lanes(warp, op->slots[SLOT_ADDRESS]))[lane] + (uint64_t)op->offset;
    Access access = {op->mode, ACCESS_WRITE, sizeof(State), sizeof(State)};
    State *state = (State *)access_resolve(warp, op, lane, access, address);
    if (!state)
        return false;
    Step step = {*state, .operand = read_lane(warp, op->slots[SLOT_OPERAND], form->operand, lane)};
    const char *problem = form->act == initialise || state->signature == SIGNATURE
                              ? form->act(&step)
                              : "an mbarrier is used before it is initialised";
    if (problem) {
        warp_fail(warp, op, lane, cudaErrorLaunchFailure, ERROR_BARRIER, "%s", problem);
        return false;
    }
    *state = step.state;
    *result = step.result;
    return true;
}

static void run_form(Warp *warp, const Op *op) {
    const BarrierForm *form = op->data;
    uint64_t results[LANES] = {0};
    Mask truths = 0;
    EACH_LANE (lane, warp->active) {
        if (!run_lane(warp, op, lane, &results[lane]))
            return;
        truths |= (Mask)(results[lane] & 1) << lane;
    }
    if (form->result == PTX_B64)
        write64(warp, op->slots[SLOT_RESULT], results);
    if (form->result != PTX_PRED)
        return;
    write_mask(warp, op->slots[SLOT_RESULT], truths);
    if (truths != warp->active)
        warp_note_polling(warp);
}

static bool emit_form(Decoder *decoder, const PtxInstruction *instruction,
                      const BarrierForm *form) {
    size_t place = form->result != PTX_NO_TYPE;
    Address address = decoder_address(decoder, place, instruction->space);
    Op op = {run_form, .slots[SLOT_ADDRESS] = address.base, .mode = address.space,
             .offset = address.offset, .data = form};
    op.slots[SLOT_OPERAND] = instruction->operand_count > place + 1
                                 ? decoder_source_at(decoder, place + 1, form->operand)
                                 : decoder_constant(decoder, 1, form->operand);
    if (form->result != PTX_NO_TYPE)
        op.slots[SLOT_RESULT] = decoder_target_at(decoder, 0, form->result);
    return decoder_emit(decoder, op);
}

static void pending_count(Warp *warp, const Op *op) {
    const State *tokens = lanes(warp, op->slots[SLOT_OPERAND]);
    uint32_t counts[LANES];
    EVERY_LANE (lane) {
        counts[lane] = tokens[lane].pending;
    }
    write32(warp, op->slots[SLOT_RESULT], counts);
}

bool mbarrier_decode(Decoder *decoder, const PtxInstruction *instruction) {
    if (ptx_has(instruction, "pending_count"))
        return decoder_emit(
            decoder,
            (Op){pending_count, .slots = {[SLOT_OPERAND] = decoder_source_at(decoder, 1, PTX_B64),
                                          [SLOT_RESULT] = decoder_target_at(decoder, 0, PTX_U32)}});
    if (ptx_has(instruction, "expect_tx") || ptx_has(instruction, "shared::cluster"))
        return false;
    for (const BarrierForm *form = forms; form < forms + G_N_ELEMENTS(forms); form++)
        if (ptx_has(instruction, form->name) &&
            (!form->variant || ptx_has(instruction, form->variant)))
            return emit_form(decoder, instruction, form);
    return false;
}

bool mbarrier_decode_copies_arrival(Decoder *decoder, const PtxInstruction *instruction) {
    static const BarrierForm counted = {.act = arrive, .operand = PTX_U32};
    static const BarrierForm uncounted = {.act = arrive_uncounted, .operand = PTX_U32};
    return emit_form(decoder, instruction, ptx_has(instruction, "noinc") ? &counted : &uncounted);
}

// Copies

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
    const Observer *observer = block_observer(warp->block);
    unsigned kept = 0;
    for (unsigned i = 0; i < pending->len; i++) {
        const PendingCopy *copy = &g_array_index(pending, PendingCopy, i);
        if (!(waiting >> copy->lane & 1) || copy->age < least_age) {
            g_array_index(pending, PendingCopy, kept++) = *copy;
            continue;
        }
        memcpy(copy->to, copy->data, copy->bytes);
        if (observer)
            observer->complete_copy(warp, copy->lane,
                                    (size_t)(copy->to - warp->block->shared_memory), copy->bytes);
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
