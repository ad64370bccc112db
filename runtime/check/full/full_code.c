#include "runtime/check/full/full_code.h"

#include "runtime/base/uplink.h"
#include "runtime/include/device/icuda/shadow_abi.h"
#include "runtime/shared/twin/instructions.h"
#include <inttypes.h>

// Each hook's code has a scope with these registers.
#define OPEN_SCOPE                                                                                 \
    "{\n.reg .b64 %full_address, %full_value;\n.reg .b32 %full_word;\n.reg .b16 %full_half;\n"

static void append_range(GString *out, const PtxModule *module, PtxRange range) {
    g_string_append_len(out, module->text + range.begin, (gssize)(range.end - range.begin));
    g_string_append_c(out, '\n');
}

// Its line directives would name the files of the twin.
static char *extract_library(const PtxModule *module) {
    g_autoptr(GString) text = g_string_new(NULL);
    append_range(text, module, ptx_find_variable(module, "icuda_shadow")->range);
    for (size_t i = 0; i < module->function_count; i++)
        if (module->functions[i]->has_body && !module->functions[i]->is_entry)
            append_range(text, module, module->functions[i]->range);
    g_autoptr(GRegex) lines = g_regex_new("^\\s*\\.loc\\s.*$", G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(lines, text->str, -1, 0, "", 0, NULL);
}

static char *build_library(int arch, Error *err) {
    g_auto(Answer) answer = {0};
    bool built = uplink_ask(
        &(Ask){ASK_COMPILE, .build = {"#include <icuda/shadow.h>\n", NULL, arch}}, &answer, err);
    g_autofree char *ptx = NULL;
    if (built && !g_file_get_contents(answer.built.ptx, &ptx, NULL, NULL))
        error_set(err, ERROR_CUDA, "the code for the full check has left the compile cache");
    g_autoptr(PtxModule) module = ptx ? ptx_parse(ptx, err) : NULL;
    return module ? extract_library(module) : NULL;
}

const char *full_code_library(int arch, Error *err) {
    static GMutex lock;
    static GHashTable *by_arch;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!by_arch)
        by_arch = g_hash_table_new(NULL, NULL);
    char *library = g_hash_table_lookup(by_arch, GINT_TO_POINTER(arch));
    if (!library && (library = build_library(arch, err)))
        g_hash_table_insert(by_arch, GINT_TO_POINTER(arch), library);
    return library;
}

// The arguments are separated by spaces, and the first `wide` have 64 bits. With `returns`, the
// result is left in %full_word.
G_GNUC_PRINTF(5, 6)
static void call(GString *out, const char *hook, bool returns, int wide, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    g_auto(GStrv) arguments = g_strsplit(g_strstrip(text), " ", -1);
    g_string_append(out, "{\n");
    for (int i = 0; arguments[i]; i++) {
        int bits = i < wide ? 64 : 32;
        g_string_append_printf(out, ".param .b%d full_p%d;\nst.param.b%d [full_p%d], %s;\n", bits,
                               i, bits, i, arguments[i]);
    }
    g_string_append_printf(out, "%s icuda_shadow_%s, (",
                           returns ? ".param .b32 full_result;\ncall (full_result)," : "call",
                           hook);
    for (int i = 0; arguments[i]; i++)
        g_string_append_printf(out, "%sfull_p%d", i ? ", " : "", i);
    g_string_append_printf(out, ");\n%s}\n",
                           returns ? "ld.param.b32 %full_word, [full_result];\n" : "");
}

static bool needs_block_state(const FullPlan *plan) {
    return plan->has_barriers || plan->program->shared->len;
}

static void hook_declare(void *plan, GString *out) {
    g_string_append(out, ((const FullPlan *)plan)->library);
}

static void hook_enter(void *state, const PtxFunction *function, GString *out) {
    const FullPlan *plan = state;
    if (function != plan->program->entry || !needs_block_state(plan))
        return;
    const GPtrArray *shared = plan->program->shared;
    g_string_append(out, OPEN_SCOPE);
    for (guint i = 0; i < MIN(shared->len, ICUDA_SHADOW_ARRAYS); i++) {
        g_string_append_printf(out, "mov.u32 %%full_word, %s;\n",
                               ((const PtxVariable *)shared->pdata[i])->name);
        call(out, "place", false, 0, "%u %%full_word", i);
    }
    call(out, "enter", false, 0, " ");
    g_string_append(out, "}\n");
}

static void hook_leave(void *state, GString *out) {
    const FullPlan *plan = state;
    if (needs_block_state(plan))
        call(out, "leave", false, 0, " ");
}

// Accesses

static size_t register_bytes(const FullPlan *plan, const PtxInstruction *instruction, int index) {
    // Not full_plan_site, whose numbers run out in a very long kernel.
    size_t site = GPOINTER_TO_UINT(g_hash_table_lookup(plan->numbers, instruction));
    for (guint i = 0;; i++) {
        const PtxFunction *function = plan->program->functions->pdata[i];
        if (site <= function->instruction_count)
            return ptx_type_bytes(function->registers[index].type);
        site -= function->instruction_count;
    }
}

static void take_value(const FullPlan *plan, const PtxInstruction *store, const PtxOperand *value,
                       GString *out) {
    size_t bytes = value->kind == PTX_REGISTER ? register_bytes(plan, store, value->index) : 0;
    if (bytes == 8)
        g_string_append_printf(out, "mov.b64 %%full_value, %s;\n", value->name);
    else if (bytes == 4)
        g_string_append_printf(
            out, "mov.b32 %%full_word, %s;\ncvt.u64.u32 %%full_value, %%full_word;\n", value->name);
    else if (bytes == 2)
        g_string_append_printf(
            out, "mov.b16 %%full_half, %s;\ncvt.u64.u16 %%full_value, %%full_half;\n", value->name);
    else
        g_string_append_printf(out, "mov.b64 %%full_value, 0x%" PRIx64 ";\n", value->bits);
}

static void call_access(const FullPlan *plan, const CheckedAccess *access, size_t offset,
                        size_t bytes, GString *out) {
    unsigned what = full_plan_traits(plan, access) | (unsigned)bytes << ICUDA_BYTES_SHIFT;
    LoadedValue loaded = full_plan_loaded_value(plan, access);
    g_string_append_printf(out, "add.s64 %%full_address, %%twin_address, %zu;\n", offset);
    call(out, "access", false, 2, "%%full_address %%full_value %u %u %u %u %u", what,
         full_plan_site(plan, access->instruction), full_plan_line(plan, access->instruction),
         loaded.lead, loaded.bytes);
}

// What is stored in shared memory matters, since equal values do not race.
static void call_for_each_value(const FullPlan *plan, const CheckedAccess *access, GString *out) {
    const PtxOperand *stored = &access->instruction->operands[1];
    size_t count = stored->kind == PTX_LIST ? stored->item_count : 1, bytes = access->bytes / count;
    for (size_t i = 0; i < count; i++) {
        take_value(plan, access->instruction, stored->kind == PTX_LIST ? &stored->items[i] : stored,
                   out);
        call_access(plan, access, i * bytes, bytes, out);
    }
}

static void hook_access(void *state, const CheckedAccess *access, GString *out) {
    const FullPlan *plan = state;
    if (!full_plan_follows(access))
        return;
    g_string_append(out, OPEN_SCOPE "mov.b64 %full_value, 0;\n");
    if (g_str_equal(access->instruction->opcode, "st") && access->space != PTX_GLOBAL)
        call_for_each_value(plan, access, out);
    else
        call_access(plan, access, 0, access->bytes, out);
    g_string_append(out, "}\n");
}

// Synchronisation

typedef enum { SYNC_NONE, SYNC_LANES, SYNC_BLOCK, SYNC_NAMED } SyncKind;

static bool reduces(const PtxInstruction *barrier) {
    return ptx_has(barrier, "red");
}

static SyncKind sync_kind(const FullPlan *plan, const PtxInstruction *instruction) {
    static const char *const collectives[] = {"shfl", "vote", "match", "redux", NULL};
    bool is_barrier = instruction_is_barrier(instruction);
    bool has_shared = plan->program->shared->len;
    if (instruction->operand_count <= (is_barrier && reduces(instruction) ? 1U : 0U))
        return SYNC_NONE;
    if (is_barrier
            ? ptx_has(instruction, "warp")
            : g_strv_contains(collectives, instruction->opcode) && ptx_has(instruction, "sync"))
        return has_shared ? SYNC_LANES : SYNC_NONE;
    if (!is_barrier || ptx_has(instruction, "cluster"))
        return SYNC_NONE;
    const PtxOperand *id = &instruction->operands[reduces(instruction)];
    bool has_count = instruction->operand_count > (reduces(instruction) ? 3U : 1U);
    if (!has_count && id->kind == PTX_INTEGER && id->bits == 0)
        return SYNC_BLOCK;
    return has_shared ? SYNC_NAMED : SYNC_NONE;
}

static void open_guarded(const PtxInstruction *instruction, GString *out) {
    const PtxOperand *guard = instruction->guard;
    g_string_append(out, OPEN_SCOPE);
    if (guard)
        g_string_append_printf(out, "@%s%s bra full_unguarded;\n", guard->negated ? "" : "!",
                               guard->name);
}

static void close_guarded(const PtxInstruction *instruction, GString *out) {
    g_string_append(out, instruction->guard ? "full_unguarded:\n}\n" : "}\n");
}

static void call_with(const PtxInstruction *instruction, const char *hook, size_t operand_index,
                      GString *out) {
    const PtxOperand *operand = &instruction->operands[operand_index];
    open_guarded(instruction, out);
    if (operand->kind == PTX_INTEGER)
        call(out, hook, false, 0, "%" PRIu32, (uint32_t)operand->bits);
    else
        call(out, hook, false, 0, "%s", operand->name);
    close_guarded(instruction, out);
}

// All have voted for when none has voted against.
static void take_vote(const PtxInstruction *barrier, GString *out) {
    const PtxOperand *vote = &barrier->operands[barrier->operand_count - 1];
    bool inverted = vote->negated != ptx_has(barrier, "and");
    g_string_append_printf(out, "selp.u32 %%full_word, %d, %d, %s;\n", !inverted, inverted,
                           vote->name);
}

static void give_votes(const PtxInstruction *barrier, GString *out) {
    const char *result = barrier->operands[0].name;
    if (ptx_has(barrier, "popc"))
        g_string_append_printf(out, "mov.b32 %s, %%full_word;\n", result);
    else
        g_string_append_printf(out, "setp.%s.u32 %s, %%full_word, 0;\n",
                               ptx_has(barrier, "and") ? "eq" : "ne", result);
}

static bool hook_replace(void *state, const PtxInstruction *barrier, GString *out) {
    const FullPlan *plan = state;
    if (sync_kind(plan, barrier) != SYNC_BLOCK)
        return false;
    bool may_differ = instruction_is(barrier, "barrier") && !ptx_has(barrier, "aligned");
    unsigned site = full_plan_site(plan, barrier), line = full_plan_line(plan, barrier);
    open_guarded(barrier, out);
    if (reduces(barrier))
        take_vote(barrier, out);
    call(out, "barrier", true, 0, "%u %d %u %u %s", site, may_differ,
         full_plan_loop_end(plan, barrier), line ? line : UINT32_MAX,
         reduces(barrier) ? "%full_word" : "0");
    if (reduces(barrier))
        give_votes(barrier, out);
    close_guarded(barrier, out);
    return true;
}

static void hook_before(void *state, const PtxInstruction *instruction, GString *out) {
    const FullPlan *plan = state;
    SyncKind kind = sync_kind(plan, instruction);
    if (kind == SYNC_LANES)
        call_with(instruction, "sync_lanes", instruction->operand_count - 1, out);
    else if (kind == SYNC_NAMED)
        call_with(instruction, "arrive", reduces(instruction), out);
}

static void hook_after(void *state, const PtxInstruction *instruction, GString *out) {
    const FullPlan *plan = state;
    if (sync_kind(plan, instruction) == SYNC_NAMED && !ptx_has(instruction, "arrive"))
        call_with(instruction, "depart", reduces(instruction), out);
}

const TwinHooks full_code_hooks = {
    .declare = hook_declare,
    .enter = hook_enter,
    .access = hook_access,
    .before = hook_before,
    .replace = hook_replace,
    .after = hook_after,
    .leave = hook_leave,
};
