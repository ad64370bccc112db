// Each access becomes
//
//         quick test; if good goto go;  examine; if good goto go;  load zeros; goto done;
//     go: the access, if the slice keeps it;
//   done:
//
// A branch that the slice drops goes straight to where its ways meet.
#include "runtime/shared/twin/body.h"

#include <inttypes.h>

#include "runtime/shared/ptx/function_table.h"
#include "runtime/shared/twin/instructions.h"
#include "runtime/shared/twin/quick_test.h"
#include "runtime/shared/twin/screen_code.h"
#include "runtime/shared/twin/slice.h"
#include "runtime/shared/twin/support.h"
#include "runtime/shared/twin/thread_ends.h"

// Folds. Accesses that a twin only tests, and that differ in nothing but their offset, as those of
// an unrolled loop do. One test at the first covers them all, which keeps the twin small and fast.

typedef struct {
    const json_t *places;
    size_t *set_at;     // By register: one more than the latest instruction that set it.
    GHashTable *firsts; // From what they have in common to the first of some sites.
    GHashTable *folds;
} Folder;

static bool may_fold(const CheckSite *site) {
    const PtxOperand *address = site->access.address;
    return address->items->kind == PTX_REGISTER && !site->access.is_in_cluster &&
           !site->access.map && address->offset >= INT32_MIN && address->offset <= INT32_MAX;
}

static void describe_value(const Folder *folder, const PtxOperand *operand, GString *out) {
    if (operand && operand->kind == PTX_REGISTER)
        g_string_append_printf(out, "%d %d@%zu", operand->negated, operand->index,
                               folder->set_at[operand->index]);
    else if (operand)
        g_string_append_printf(out, "%" PRIu64, operand->bits);
    g_string_append_c(out, ',');
}

static char *describe(const Folder *folder, const CheckSite *site) {
    const CheckedAccess *access = &site->access;
    const PtxLocation *line = own_line_find(folder->places, access->instruction->location);
    GString *out = g_string_new(NULL);
    describe_value(folder, access->address->items, out);
    describe_value(folder, access->instruction->guard, out);
    describe_value(folder, access->byte_count, out);
    describe_value(folder, access->stride, out);
    g_string_append_printf(out, "%d %zu %zu, %d %d %d %zu %zu %zu %u, %zu, %d %s", site->kind,
                           site->origin.start, site->origin.bytes, access->kind, access->space,
                           access->type, access->bytes, access->alignment, access->rows,
                           access->lanes, (size_t)access->address->offset % access->alignment,
                           line ? line->line : 0, line ? line->file : "");
    return g_string_free(out, false);
}

static void fold(Folder *folder, const CheckSite *site) {
    g_autofree char *common = describe(folder, site);
    const CheckSite *first = g_hash_table_lookup(folder->firsts, common);
    if (!first)
        g_hash_table_insert(folder->firsts, g_steal_pointer(&common), (void *)(first = site));
    g_hash_table_insert(folder->folds, (void *)site, g_array_new(false, false, sizeof(int64_t)));
    GArray *offsets = g_hash_table_lookup(folder->folds, first);
    int64_t offset = site->access.address->offset - first->access.address->offset;
    for (guint i = 0; i < offsets->len; i++)
        if (g_array_index(offsets, int64_t, i) == offset)
            return;
    g_array_append_val(offsets, offset);
}

static void note_set(Folder *folder, const PtxOperand *target, size_t index) {
    if (target->kind == PTX_REGISTER)
        folder->set_at[target->index] = index + 1;
    for (size_t i = 0; i < target->item_count; i++)
        note_set(folder, &target->items[i], index);
}

// From each such site of the function to a GArray of int64_t. For the first of its kind, that has
// the distinct offsets of them all, less its own; for the others it is empty.
static GHashTable *folds_find(const FunctionFacts *code, const Fate *fates, const json_t *places) {
    g_autofree size_t *set_at = g_new0(size_t, code->function->register_count);
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Folder folder = {places, set_at, firsts,
                     g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    for (size_t i = 0; i < code->function->instruction_count; i++) {
        const PtxInstruction *instruction = &code->function->instructions[i];
        // A thread that comes to the first must be sure to come to the others.
        if (code->flow.blocks[code->flow.block_of[i]].first == i ||
            instruction_callee(instruction) || instruction_fails(instruction))
            g_hash_table_remove_all(firsts);
        for (int j = 0; fates[i] != FATE_KEPT && j < code->steps[i].count; j++)
            if (may_fold(&code->steps[i].sites[j]))
                fold(&folder, &code->steps[i].sites[j]);
        if (instruction_target(instruction))
            note_set(&folder, instruction_target(instruction), i);
    }
    return folder.folds;
}

// The body

// Accesses

static void put_zeros(Body *body, const PtxOperand *target) {
    for (size_t i = 0; i < target->item_count; i++)
        put_zeros(body, &target->items[i]);
    if (target->kind != PTX_REGISTER)
        return;
    size_t bytes = ptx_type_bytes(body->code->function->registers[target->index].type);
    if (bytes == 0)
        g_string_append_printf(body->out, "setp.eq.u64 %s, twin_tag, 0;\n", target->name);
    else if (bytes == 1)
        g_string_append_printf(body->out, "mov.b32 twin_word, 0; cvt.u8.u32 %s, twin_word;\n",
                               target->name);
    else if (bytes == 16)
        g_string_append_printf(body->out,
                               "mov.b64 twin_wide, 0; mov.b128 %s, {twin_wide, twin_wide};\n",
                               target->name);
    else
        g_string_append_printf(body->out, "mov.b%zu %s, 0;\n", 8 * bytes, target->name);
}

// Leaves twin_good false if it goes to a block that the cluster lacks.
static void put_rank_check(Body *body, const CheckSite *site, unsigned decided) {
    unsigned exists = emit_new_label(body);
    quick_test_bring_home(site, body->out);
    emit_branch(body, "@twin_good", exists);
    g_string_append(body->out, "cvt.u64.u32 %twin_address, twin_rank;\n");
    emit_examination(body, (CheckSite){SITE_RANK, .access = site->access});
    emit_branch(body, "", decided);
    emit_label(body, exists);
}

// Sets twin_good for the access that has been located.
static void put_test(Body *body, const CheckSite *site) {
    unsigned decided = emit_new_label(body);
    int cache = body_cache_of(body, site);
    if (body_moves(body, site))
        g_string_append(body->out, "mov.b64 twin_moved, %twin_address;\n");
    if (site->access.is_in_cluster)
        put_rank_check(body, site, decided);
    quick_test_emit(site, cache, body->out);
    emit_branch(body, "@twin_good", decided);
    emit_examination(body, *site);
    if (site->sources)
        quick_test_learn(cache, body->out);
    emit_label(body, decided);
}

// Their span is tested, and only if that fails, each in turn.
static void put_fold(Body *body, const CheckSite *site, const GArray *offsets) {
    unsigned next = emit_new_label(body), done = emit_new_label(body);
    GArray *table = body->shared->offsets;
    int64_t least = 0, most = 0;
    for (guint i = 0; i < offsets->len; i++) {
        least = MIN(least, g_array_index(offsets, int64_t, i));
        most = MAX(most, g_array_index(offsets, int64_t, i));
    }
    quick_test_locate(body->code->function, site, body->out);
    g_string_append_printf(body->out,
                           "add.s64 %%twin_address, %%twin_address, %" PRId64 ";\n"
                           "add.s64 %%twin_bytes, %%twin_bytes, %" PRId64 ";\n",
                           least, most - least);
    quick_test_emit(site, body_cache_of(body, site), body->out);
    emit_branch(body, "@twin_good", done);
    g_string_append_printf(body->out, "mov.b32 twin_next, %u;\n", table->len);
    g_array_append_vals(table, offsets->data, offsets->len);
    emit_label(body, next);
    g_string_append(body->out, ".pragma \"nounroll\";\n");
    quick_test_locate(body->code->function, site, body->out);
    g_string_append(body->out, "mov.u64 twin_wide, " TWIN_OFFSETS_SYMBOL ";\n"
                               "mad.wide.u32 twin_wide, twin_next, 8, twin_wide;\n"
                               "ld.global.u64 twin_wide, [twin_wide];\n"
                               "add.s64 %twin_address, %twin_address, twin_wide;\n");
    put_test(body, site);
    g_string_append_printf(
        body->out, "add.s32 twin_next, twin_next, 1; setp.lt.u32 twin_also, twin_next, %u;\n",
        table->len);
    emit_branch(body, "@twin_also", next);
    emit_label(body, done);
}

// Goes to `skip` if the access is kept and is bad.
static void put_check(Body *body, const CheckSite *site, bool is_kept, unsigned skip) {
    const GArray *offsets = g_hash_table_lookup(body->folds, site);
    if (offsets && offsets->len > 1) {
        put_fold(body, site, offsets);
        return;
    }
    quick_test_locate(body->code->function, site, body->out);
    put_test(body, site);
    if (body_moves(body, site))
        g_string_append(body->out, "and.b64 twin_wide, twin_shift, 1;\n"
                                   "setp.ne.u64 twin_writable, twin_wide, 0;\n"
                                   "sub.s64 twin_wide, twin_shift, twin_wide;\n"
                                   "add.s64 twin_moved, twin_moved, twin_wide;\n");
    if (is_kept && site->access.is_collective)
        g_string_append(body->out, "vote.sync.all.pred twin_good, twin_good, 0xffffffff;\n");
    if (is_kept)
        emit_branch(body, "@!twin_good", skip);
}

static void put_kept_access(Body *body, const Step *step, unsigned skip) {
    const PtxInstruction *instruction = step->sites->access.instruction;
    const CheckSite *moved = NULL;
    for (const CheckSite *site = step->sites; site < step->sites + step->count; site++)
        moved = body_moves(body, site) ? site : moved;
    if (moved && moved->access.kind != CHECK_READ)
        emit_branch(body, "@!twin_writable", skip);
    if (moved)
        emit_changed(body, instruction, moved->access.address->range, "[twin_moved]");
    else
        emit_original(body, instruction);
}

static bool needs_check(const Body *body, const CheckSite *site) {
    const GArray *offsets = g_hash_table_lookup(body->folds, site);
    return (!offsets || offsets->len) && !quick_test_is_needless(site);
}

// Whether anything stands for it in the twin.
static bool shows(const Body *body, size_t index) {
    const Step *step = &body->code->steps[index];
    bool shows = body->fates[index];
    for (int i = 0; i < step->count; i++)
        shows |= needs_check(body, &step->sites[i]);
    return shows;
}

static void put_access(Body *body, size_t index) {
    const PtxInstruction *instruction = body_instruction(body, index);
    const Step *step = &body->code->steps[index];
    bool is_kept = body->fates[index] == FATE_KEPT;
    const PtxOperand *loaded = is_kept ? step->sites->access.loaded : NULL;
    unsigned done = emit_new_label(body), skip = loaded ? emit_new_label(body) : done;
    if (!shows(body, index))
        return;
    emit_skip_unless_guarded(body, instruction, done);
    for (int i = 0; i < step->count; i++)
        if (needs_check(body, &step->sites[i]))
            put_check(body, &step->sites[i], is_kept, skip);
    if (is_kept)
        put_kept_access(body, step, skip);
    if (body->fates[index] == FATE_ASSUMED)
        g_string_append_printf(body->out, "setp.ne.u64 %s, twin_tag, 0;\n",
                               instruction->operands->name);
    if (loaded) {
        emit_branch(body, "", done);
        emit_label(body, skip);
        put_zeros(body, loaded);
    }
    emit_label(body, done);
}

// Instructions

// Another external function is not called, and gives 0.
static void put_call(Body *body, const PtxInstruction *call) {
    const PtxOperand *callee = instruction_callee(call);
    bool prints = instruction_calls(call, "vprintf") && body->shared->slice->kind == SLICE_WHOLE;
    if (instruction_calls(call, "malloc"))
        emit_changed(body, call, callee->range, "icuda_twin_allocate");
    else if (callee->kind == PTX_REGISTER)
        emit_changed(body, call, callee->range, "twin_callee");
    else if (prints || !callee->function || callee->function->has_body)
        emit_original(body, call);
}

// It is given the address that the kernel would be given, which it may compare with a stored one.
static bool put_function_address(Body *body, const PtxInstruction *move) {
    guint position;
    if (move->operand_count < 2 || !g_ptr_array_find(body->shared->slice->facts->pointed_at,
                                                     move->operands[1].function, &position))
        return false;
    g_string_append_printf(body->out, "ld.global.u64 twin_wide, [" PTX_FUNCTION_TABLE "+%zu];\n",
                           position * sizeof(uint64_t));
    emit_changed(body, move, move->operands[1].range, "twin_wide");
    return true;
}

static bool loads_external_result(const Body *body, size_t index) {
    const PtxInstruction *load = body_instruction(body, index);
    if (index == 0 || !instruction_is(load, "ld") || load->space != PTX_PARAM)
        return false;
    const PtxOperand *callee = instruction_callee(load - 1);
    return callee && callee != load[-1].operands && callee->function &&
           !callee->function->has_body && !instruction_calls(load - 1, "malloc");
}

// Whether the block ends in a choice that the slice does not need.
static bool is_bypassed(const Body *body, const FlowBlock *block) {
    return block->next->len > 1 && body->fates[block->end - 1] != FATE_KEPT;
}

static void put_other(Body *body, size_t index) {
    const PtxInstruction *instruction = body_instruction(body, index);
    const Flow *flow = &body->code->flow;
    const FlowBlock *block = &flow->blocks[flow->block_of[index]];
    bool jumps = flow_is_jump(instruction);
    if (jumps && is_bypassed(body, block))
        g_string_append_printf(body->out, "bra $twin_join%u;\n", block->join);
    else if (thread_ends_put(body, index) || (!jumps && body->fates[index] != FATE_KEPT))
        return;
    else if (instruction_callee(instruction))
        put_call(body, instruction);
    else if (loads_external_result(body, index) && instruction_target(instruction))
        put_zeros(body, instruction->operands);
    else if (!put_function_address(body, instruction))
        emit_original(body, instruction);
}

static void put_instruction(Body *body, size_t index) {
    if (shows(body, index))
        emit_location(body, body_instruction(body, index));
    thread_ends_before(body, index);
    screen_code_before(body, index);
    if (body->code->steps[index].count > 0)
        put_access(body, index);
    else
        put_other(body, index);
}

// The whole

static void put_lead(Body *body, size_t index, const bool *is_join) {
    const Flow *flow = &body->code->flow;
    Lead lead = body->leads[index];
    unsigned block = flow->block_of[index];
    g_string_append_len(body->out, lead.text, (gssize)lead.outermost);
    if (is_join[block] && (block == flow->count || flow->blocks[block].first == index))
        g_string_append_printf(body->out, "$twin_join%u:\n", block);
    g_string_append(body->out, lead.text + lead.outermost);
}

static void put_instructions(Body *body) {
    const Flow *flow = &body->code->flow;
    size_t count = body->code->function->instruction_count;
    g_autofree bool *is_join = g_new0(bool, flow->count + 1);
    for (const FlowBlock *block = flow->blocks; block < flow->blocks + flow->count; block++)
        is_join[block->join] |= is_bypassed(body, block);
    for (size_t i = 0; i < count; i++) {
        put_lead(body, i, is_join);
        put_instruction(body, i);
    }
    put_lead(body, count, is_join);
    if (!is_join[flow->count])
        return;
    screen_code_leave(body);
    g_string_append(body->out, "ret;\n");
}

static void put_prologue(const Body *body, GString *out) {
    quick_test_declare(out);
    support_enter(body->shared->slice, body->code->function->is_entry, out);
    g_string_append(out, ".reg .b32 twin_next; ");
    thread_ends_declare(body, out);
    screen_code_enter(body, out);
    for (guint i = 0; i < body->counted_words->len; i++) {
        unsigned word = g_array_index(body->counted_words, unsigned, i);
        g_string_append_printf(out, ".reg .b32 twin_counted%u; mov.b32 twin_counted%u, 0;\n", word,
                               word);
    }
    for (unsigned kind = 0; kind < BODY_CACHE_KINDS; kind++)
        for (guint i = 0; i < MIN(body->roots[kind]->len, BODY_CACHES_OF_A_KIND); i++)
            quick_test_declare_cache(kind * BODY_CACHES_OF_A_KIND + i, out);
}

void body_rewrite(Rewriting *rewriting, guint function, const Lead *leads, GString *out) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) counted_words = g_array_new(false, false, sizeof(unsigned));
    Body body = {rewriting,
                 &rewriting->slice->facts->functions[function],
                 rewriting->slice->fates[function],
                 leads,
                 text,
                 .counted_words = counted_words};
    body.folds = folds_find(body.code, body.fates, rewriting->slice->facts->program.places);
    for (int kind = 0; kind < BODY_CACHE_KINDS; kind++)
        body.roots[kind] = g_array_new(false, false, sizeof(int));
    put_instructions(&body);

    g_string_append(out, "{\n");
    put_prologue(&body, out);
    g_string_append_printf(out, "%s}\n", text->str);
    for (int kind = 0; kind < BODY_CACHE_KINDS; kind++)
        g_array_unref(body.roots[kind]);
    g_hash_table_unref(body.folds);
}
