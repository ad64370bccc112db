#include "runtime/cpu/interpreter/mbarrier.h"

#include "runtime/cpu/interpreter/access.h"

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
