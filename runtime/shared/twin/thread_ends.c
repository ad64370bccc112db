#include "runtime/shared/twin/thread_ends.h"

#include "runtime/shared/twin/instructions.h"
#include "runtime/shared/twin/screen_code.h"
#include "runtime/shared/twin/support.h"

// A look crosses the bus to the host, so only a loop that may be waiting takes one often.
enum { TURNS_BETWEEN_LOOKS = 1 << 14, POLLS_BETWEEN_LOOKS = 1 << 10 };

static int turns_between_looks(const Body *body) {
    return slice_may_stop(body->shared->slice) ? POLLS_BETWEEN_LOOKS : TURNS_BETWEEN_LOOKS;
}

static void put_stop(Body *body, TwinStop reason) {
    support_note_stop(reason, body->out);
    g_string_append(body->out, "exit;\n");
}

// After a finding, a load that gave a made-up 0 may keep a loop going for ever.
static void put_look_for_stop(Body *body) {
    unsigned go_on = emit_new_label(body);
    g_string_append(body->out,
                    "sub.s32 twin_turns, twin_turns, 1; setp.gt.s32 twin_also, twin_turns, 0;\n");
    emit_branch(body, "@twin_also", go_on);
    g_string_append_printf(body->out,
                           "mov.b32 twin_turns, %d; ld.global.u64 twin_wide, [twin_context+8];\n"
                           "ld.volatile.global.v2.u64 {twin_begin, twin_end}, [twin_wide];\n"
                           "setp.ne.u64 twin_also, twin_begin, twin_tag;\n"
                           "setp.eq.and.u64 twin_also, twin_end, 0, twin_also;\n",
                           turns_between_looks(body));
    emit_branch(body, "@twin_also", go_on);
    put_stop(body, TWIN_STOP_ASKED);
    emit_label(body, go_on);
}

// Sets twin_callee. Another module's code has no checks, and expects that module's constants.
static void put_callee_test(Body *body, const PtxOperand *callee) {
    unsigned known = emit_new_label(body);
    g_string_append_printf(body->out,
                           "{ .param .b64 twin_p0; .param .b64 twin_own;\n"
                           "st.param.b64 [twin_p0], %s;\n"
                           "call (twin_own), icuda_twin_resolve, (twin_p0);\n"
                           "ld.param.b64 twin_callee, [twin_own]; }\n"
                           "setp.ne.u64 twin_also, twin_callee, 0;\n",
                           callee->name);
    emit_branch(body, "@twin_also", known);
    g_string_append_printf(body->out,
                           "ld.global.u64 twin_wide, [twin_context+8];\n"
                           "st.volatile.global.u64 [twin_wide+80], %s;\n",
                           callee->name);
    put_stop(body, TWIN_STOP_FOREIGN_CODE);
    emit_label(body, known);
}

// A twin's frames are larger than the kernel's, and an overflow would be a fault.
static void put_depth_test(Body *body) {
    unsigned fits = emit_new_label(body);
    g_string_append(body->out, "ld.shared.u64 twin_begin, [icuda_twin_handed+16];\n"
                               "mov.u64 twin_wide, twin_frame; sub.s64 twin_wide, twin_wide, "
                               "twin_begin;\nabs.s64 twin_wide, twin_wide;\n"
                               "ld.global.u64 twin_end, [twin_context+32];\n"
                               "setp.lt.u64 twin_also, twin_wide, twin_end;\n");
    emit_branch(body, "@twin_also", fits);
    put_stop(body, TWIN_STOP_STACK);
    emit_label(body, fits);
}

// The index of the first of the instructions that pass arguments up to the one at `index`.
static size_t start_of_call(const Body *body, size_t index) {
    while (index > 0 && instruction_passes_argument(body_instruction(body, index - 1)))
        index--;
    return index;
}

// No branch may come between a call and its arguments, so what precedes a call goes before those.
static void put_before_call(Body *body, size_t first) {
    size_t at = first;
    if (first > 0 && instruction_passes_argument(body_instruction(body, first - 1)))
        return;
    while (at + 1 < body->code->function->instruction_count &&
           instruction_passes_argument(body_instruction(body, at)))
        at++;
    const PtxOperand *callee = instruction_callee(body_instruction(body, at));
    if (!callee || body->fates[at] != FATE_KEPT || !body->shared->slice->has_open_stack)
        return;
    unsigned go_on = emit_new_label(body);
    emit_skip_unless_guarded(body, body_instruction(body, at), go_on);
    if (callee->kind == PTX_REGISTER)
        put_callee_test(body, callee);
    put_depth_test(body);
    emit_label(body, go_on);
}

void thread_ends_declare(const Body *body, GString *out) {
    g_string_append_printf(out, ".reg .b32 twin_turns; mov.b32 twin_turns, %d;\n",
                           turns_between_looks(body));
    if (!body->shared->slice->has_open_stack)
        return;
    g_string_append(out, ".reg .b64 twin_callee; .local .align 4 .b8 twin_frame[4];\n");
    if (body->code->function->is_entry)
        g_string_append(out, "mov.u64 twin_wide, twin_frame;\n"
                             "st.shared.u64 [icuda_twin_handed+16], twin_wide;\n");
}

void thread_ends_before(Body *body, size_t index) {
    const PtxInstruction *instruction = body_instruction(body, index);
    put_before_call(body, index);
    if ((body->fates[index] == FATE_KEPT || !instruction->guard) &&
        operands_jump_back(instruction->operands, instruction->operand_count, index))
        put_look_for_stop(body);
}

static void put_failure(Body *body, size_t index) {
    const PtxInstruction *instruction = body_instruction(body, index);
    const PtxInstruction *text = body_instruction(body, start_of_call(body, index));
    CheckSite site = {instruction_callee(instruction) ? SITE_ASSERT : SITE_TRAP,
                      .access.instruction = instruction};
    if (text != instruction && text->operand_count == 2)
        site.origin = origins_of(body->code->origins, &text->operands[1]);
    g_string_append(body->out, "mov.b64 %twin_address, 0; mov.b64 %twin_bytes, 0;\n");
    emit_examination(body, site);
}

bool thread_ends_put(Body *body, size_t index) {
    const PtxInstruction *instruction = body_instruction(body, index);
    bool fails = instruction_fails(instruction);
    if (!fails && !instruction_is(instruction, "exit") &&
        !(instruction_is(instruction, "ret") && body->code->function->is_entry))
        return false;
    unsigned go_on = emit_new_label(body);
    emit_skip_unless_guarded(body, instruction, go_on);
    if (fails)
        put_failure(body, index);
    screen_code_leave(body);
    g_string_append(body->out, "exit;\n");
    emit_label(body, go_on);
    return true;
}
