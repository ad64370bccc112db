#include "runtime/check/code/straight_run.h"

#include "runtime/check/code/instructions.h"
#include "runtime/check/code/quick_test.h"

static bool is_near(int64_t offset) {
    return offset >= INT32_MIN && offset <= INT32_MAX;
}

static bool widen(AccessGroup *group, const CheckSite *site) {
    CheckedAccess *span = &group->site.access;
    const CheckedAccess *access = &site->access;
    int64_t begin = group->address.offset, offset = access->address->offset;
    if (group->address.items->index != access->address->items->index ||
        span->space != access->space || span->alignment != access->alignment || !is_near(begin) ||
        !is_near(offset) || (offset - begin) % (int64_t)access->alignment)
        return false;
    int64_t end = MAX(begin + (int64_t)span->bytes, offset + (int64_t)access->bytes);
    group->address.offset = MIN(begin, offset);
    span->bytes = (size_t)(end - group->address.offset);
    span->kind = MAX(span->kind, access->kind);
    return true;
}

static bool add_access(const Body *body, StraightRun *run, const CheckSite *site) {
    const CheckedAccess *access = &site->access;
    const PtxOperand *base = access->address->items;
    if (quick_test_is_needless(site))
        return true;
    if (access->instruction->guard || base->kind != PTX_REGISTER || access->is_in_cluster ||
        body_moves(body, site) || g_hash_table_contains(run->changed, GINT_TO_POINTER(base->index)))
        return false;
    run->access_count++;
    for (guint i = 0; i < run->groups->len; i++)
        if (widen(&g_array_index(run->groups, AccessGroup, i), site))
            return true;
    AccessGroup group = {*site, *access->address};
    g_array_append_val(run->groups, group);
    return true;
}

static void note_changed(StraightRun *run, const PtxOperand *target) {
    if (target->kind == PTX_REGISTER)
        g_hash_table_add(run->changed, GINT_TO_POINTER(target->index));
    for (size_t i = 0; i < target->item_count; i++)
        note_changed(run, &target->items[i]);
}

// Threads may take different copies of a run, so it holds only what each does by itself.
static bool may_be_in_run(const PtxInstruction *instruction) {
    static const char *const opcodes[] = {"ld",  "st",  "add", "sub", "mul",  "mad",  "fma",  "div",
                                          "min", "max", "neg", "abs", "mov",  "cvt",  "and",  "or",
                                          "xor", "not", "shl", "shr", "setp", "selp", "cvta", NULL};
    return g_strv_contains(opcodes, instruction->opcode) &&
           !instruction_passes_argument(instruction) && !ptx_has(instruction, "volatile");
}

size_t straight_run_find(const Body *body, size_t first, StraightRun *run) {
    size_t end = first;
    for (size_t i = first; i < body->code->function->instruction_count; i++) {
        const PtxInstruction *instruction = body_instruction(body, i);
        const Step *step = &body->code->steps[i];
        bool is_absent = !body->fates[i] && !step->count && !flow_is_jump(instruction) &&
                         !instruction_fails(instruction);
        if ((i > first && *body->leads[i].text) || (!is_absent && !may_be_in_run(instruction)) ||
            step->count < 0 || step->count > 1 ||
            (step->count && !add_access(body, run, step->sites)))
            break;
        if (step->count)
            end = i + 1;
        if (instruction_target(instruction))
            note_changed(run, instruction_target(instruction));
    }
    return end;
}
