#include "runtime/instrument/thread_ends.h"

#include "runtime/instrument/instructions.h"
#include "runtime/instrument/support.h"

enum { TURNS_BETWEEN_LOOKS = 1024, TURNS_IN_A_SLEEP = 64 };

static void put_leaving(Body *body) {
    if (body->shared->hooks->leave)
        body->shared->hooks->leave(body->shared->state, body->out);
}

static void put_signals_address(Body *body) {
    g_string_append_printf(body->out, "ld.global.u64 twin_wide, [" TWIN_STATE_SYMBOL "+%zu];\n",
                           offsetof(TwinState, signals));
}

// `signal` is an offset in TwinSignals.
static void put_end(Body *body, size_t signal) {
    put_signals_address(body);
    g_string_append_printf(body->out, "st.volatile.global.u32 [twin_wide+%zu], 1;\n", signal);
    put_leaving(body);
    g_string_append(body->out, "exit;\n");
}

static void put_look_for_stop(Body *body) {
    unsigned go_on = emit_new_label(body);
    g_string_append(body->out,
                    "sub.s32 twin_turns, twin_turns, 1; setp.gt.s32 twin_also, twin_turns, 0;\n");
    emit_branch(body, "@twin_also", go_on);
    put_signals_address(body);
    g_string_append_printf(
        body->out,
        "mov.b32 twin_turns, %d; ld.volatile.global.u32 twin_word, [twin_wide];\n"
        "setp.eq.u32 twin_also, twin_word, 0;\n",
        TURNS_BETWEEN_LOOKS);
    emit_branch(body, "@twin_also", go_on);
    put_end(body, offsetof(TwinSignals, stopped));
    emit_label(body, go_on);
}

static void put_failure(Body *body, SiteKind kind, const PtxInstruction *instruction,
                        Origin origin) {
    CheckSite site = {kind, {.instruction = instruction}, origin, 0, 0};
    unsigned go_on = emit_new_label(body);
    emit_skip_unless_guarded(body, instruction, go_on);
    if (body_is_scout(body)) {
        emit_doubt(body, "");
    } else {
        g_string_append(body->out, "mov.b64 %twin_address, 0; mov.b64 %twin_bytes, 0;\n");
        emit_examination(body, &site);
        put_leaving(body);
        g_string_append(body->out, "exit;\n");
    }
    emit_label(body, go_on);
}

// Another module's code has no checks, and expects that module's constants.
static void put_callee_test(Body *body, const PtxInstruction *call) {
    const GPtrArray *own = body->shared->survey->pointed_at;
    unsigned go_on = emit_new_label(body);
    emit_skip_unless_guarded(body, call, go_on);
    for (guint i = 0; i < own->len; i++) {
        g_string_append_printf(
            body->out, "mov.u64 twin_wide, %s; setp.eq.u64 twin_also, twin_wide, %s;\n",
            ((const PtxFunction *)own->pdata[i])->name, survey_callee(call)->name);
        emit_branch(body, "@twin_also", go_on);
    }
    put_end(body, offsetof(TwinSignals, stopped));
    emit_label(body, go_on);
}

// No branch may come between a call and its arguments, so what precedes a call goes before those.
static void put_before_call(Body *body, size_t first) {
    const PtxInstruction *instructions = body->function->instructions;
    if (first > 0 && instruction_passes_argument(&instructions[first - 1]))
        return;
    size_t at = first;
    while (at + 1 < body->function->instruction_count &&
           instruction_passes_argument(&instructions[at]))
        at++;
    const PtxInstruction *call = &instructions[at];
    const PtxOperand *callee = survey_callee(call);
    if (callee && callee->kind == PTX_REGISTER)
        put_callee_test(body, call);
    if (!survey_calls(call, "__assertfail"))
        return;
    bool has_text = at > first && instructions[first].operand_count == 2;
    put_failure(body, SITE_ASSERT, call,
                has_text ? origins_of(body->origins, &instructions[first].operands[1])
                         : (Origin){0});
}

static bool jumps_back(const PtxOperand *operands, size_t count, size_t from) {
    for (size_t i = 0; i < count; i++)
        if ((operands[i].kind == PTX_LABEL && (size_t)operands[i].index <= from) ||
            jumps_back(operands[i].items, operands[i].item_count, from))
            return true;
    return false;
}

static bool ends_thread(const Body *body, const PtxInstruction *instruction) {
    return instruction_is(instruction, "exit") ||
           (instruction_is(instruction, "ret") && body->function->is_entry);
}

void thread_ends_declare(GString *out) {
    g_string_append_printf(out, ".reg .b32 twin_turns; mov.b32 twin_turns, %d;\n",
                           TURNS_BETWEEN_LOOKS);
}

void thread_ends_before(Body *body, size_t index) {
    const PtxInstruction *instruction = &body->function->instructions[index];
    put_before_call(body, index);
    if (instruction_is(instruction, "nanosleep"))
        g_string_append_printf(body->out, "sub.s32 twin_turns, twin_turns, %d;\n",
                               TURNS_IN_A_SLEEP);
    if (jumps_back(instruction->operands, instruction->operand_count, index))
        put_look_for_stop(body);
}

bool thread_ends_put(Body *body, const PtxInstruction *instruction) {
    if (instruction_is(instruction, "trap")) {
        put_failure(body, SITE_TRAP, instruction, (Origin){0});
        return true;
    }
    if (!ends_thread(body, instruction))
        return false;
    if (body->shared->hooks->leave) {
        unsigned go_on = emit_new_label(body);
        emit_skip_unless_guarded(body, instruction, go_on);
        put_leaving(body);
        emit_label(body, go_on);
    }
    emit_original(body, instruction);
    return true;
}

void thread_ends_put_doubted(Body *body) {
    g_string_append(body->out, "ret;\n" DOUBT_LABEL ":\n");
    put_end(body, offsetof(TwinSignals, doubted));
}
