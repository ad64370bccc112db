#include "runtime/shared/twin/screen_code.h"

#include "runtime/shared/twin/instructions.h"
#include "runtime/shared/twin/quick_test.h"

enum { WIDEST_GRANULE_BYTES = 16 };

static bool is_shared(const CheckSite *site) {
    const PtxVariable *variable = site->access.variable;
    return site->access.space == PTX_SHARED || (variable && variable->space == PTX_SHARED);
}

static bool is_threads_own(const CheckSite *site) {
    const PtxVariable *variable = site->access.variable;
    PtxSpace space = variable ? variable->space : site->access.space;
    return site->kind == SITE_TRUSTED || space == PTX_LOCAL || space == PTX_CONST;
}

static bool suits_site(const CheckSite *site, bool is_in_entry) {
    const CheckedAccess *access = &site->access;
    if (is_threads_own(site))
        return true;
    if (!is_in_entry || access->is_in_cluster || access->map)
        return false;
    bool is_plain = !access->rows && !access->byte_count;
    return is_shared(site) ||
           (source_set_only(site->sources) >= 0 && (is_plain || access->kind == CHECK_READ));
}

bool screen_code_suits(const KernelFacts *facts) {
    bool suits = !facts->gap;
    for (guint f = 0; f < facts->program.functions->len; f++) {
        const FunctionFacts *code = &facts->functions[f];
        for (size_t i = 0; i < code->function->instruction_count; i++) {
            suits &= f == 0 || !instruction_synchronises(&code->function->instructions[i]);
            for (int j = 0; j < code->steps[i].count; j++)
                suits &= suits_site(&code->steps[i].sites[j], f == 0);
        }
    }
    return suits;
}

unsigned screen_code_granule_bytes(const KernelFacts *facts) {
    size_t sizes = WIDEST_GRANULE_BYTES;
    for (size_t i = 0; i < facts->program.entry->instruction_count; i++) {
        const Step *step = &facts->functions->steps[i];
        for (int j = 0; j < step->count; j++)
            if (step->sites[j].sources && step->sites[j].access.kind != CHECK_READ)
                sizes |= step->sites[j].access.bytes;
    }
    return (unsigned)(sizes & -sizes);
}

// Code

static bool screens(const Body *body) {
    return body->shared->slice->kind == SLICE_SCREEN && body->code->function->is_entry;
}

void screen_code_define(const Slice *slice, GString *out) {
    if (slice->kind == SLICE_SCREEN)
        g_string_append_printf(out, ".visible .global .align 16 .b8 " SCREEN_SYMBOL "[%zu];\n",
                               sizeof(Screen));
}

// Sets `name` to the number that `index` has within `size`, with x fastest.
static void put_number(const char *name, const char *index, const char *size, GString *out) {
    g_string_append_printf(out, "mov.u32 %s, %%%s.z;\n", name, index);
    for (const char *axis = "yx"; *axis; axis++)
        g_string_append_printf(out,
                               "mov.u32 screen_a, %%%s.%c; mov.u32 screen_b, %%%s.%c;\n"
                               "mad.lo.u32 %s, %s, screen_a, screen_b;\n",
                               size, *axis, index, *axis, name, name);
}

void screen_code_enter(const Body *body, GString *out) {
    if (!screens(body))
        return;
    g_string_append(out,
                    ".reg .b32 screen_hash, screen_thread, screen_block, screen_owner;\n"
                    ".reg .b32 screen_a, screen_b; .reg .b64 screen_at, screen_size, screen_wide;\n"
                    ".reg .pred screen_on, screen_clash; mov.b32 screen_hash, 1;\n");
    put_number("screen_thread", "tid", "ntid", out);
    put_number("screen_block", "ctaid", "nctaid", out);
    g_string_append(out, "mov.u32 screen_a, %ntid.x; mov.u32 screen_b, %ntid.y;\n"
                         "mul.lo.u32 screen_a, screen_a, screen_b; mov.u32 screen_b, %ntid.z;\n"
                         "mul.lo.u32 screen_a, screen_a, screen_b;\n"
                         "mad.lo.u32 screen_owner, screen_block, screen_a, screen_thread;\n"
                         "add.u32 screen_owner, screen_owner, 1;\n");
}

// Each instruction has a factor of its own. `word` has 32 bits.
static void put_hashing(Body *body, size_t index, const char *word) {
    g_string_append_printf(body->out, "mad.lo.u32 screen_hash, screen_hash, %u, %s;\n",
                           (unsigned)(index + 1) * 0x9e3779b2U | 1, word);
}

// Which element an atomic updates is left out, or no two blocks of a histogram would be alike.
static void put_shared_access(Body *body, size_t index, const CheckSite *site) {
    if (site->access.kind == CHECK_ATOMIC && !site->access.is_mbarrier) {
        put_hashing(body, index, "1");
        return;
    }
    quick_test_locate(body->code->function, site, body->out);
    g_string_append(body->out, "cvt.u32.u64 screen_a, %twin_address;\n");
    put_hashing(body, index, "screen_a");
}

// A source whose array needs no claims has no bytes.
static void put_claims(Body *body, const CheckSite *site) {
    unsigned granule = screen_code_granule_bytes(body->shared->slice->facts);
    size_t row = offsetof(Screen, arrays) +
                 (size_t)source_set_only(site->sources) * sizeof((Screen *)0)->arrays[0];
    quick_test_locate(body->code->function, site, body->out);
    g_string_append_printf(body->out,
                           "ld.global.v2.u64 {screen_at, screen_size}, [" SCREEN_SYMBOL "+%zu];\n"
                           "ld.global.u64 screen_wide, [" SCREEN_SYMBOL "+%zu];\n"
                           "sub.s64 screen_at, %%twin_address, screen_at;\n"
                           "setp.lt.u64 screen_on, screen_at, screen_size;\n"
                           "shr.u64 screen_at, screen_at, %d;\n"
                           "mad.lo.u64 screen_at, screen_at, 4, screen_wide;\n",
                           row, row + 2 * sizeof(uint64_t), __builtin_ctz(granule));
    for (size_t i = 0; i * granule < site->access.bytes; i++)
        g_string_append_printf(
            body->out,
            "mov.b32 screen_a, 0;\n"
            "@screen_on atom.global.exch.b32 screen_a, [screen_at+%zu], screen_owner;\n"
            "setp.ne.u32 screen_clash, screen_a, 0;\n"
            "setp.ne.and.u32 screen_clash, screen_a, screen_owner, screen_clash;\n"
            "max.u32 screen_b, screen_a, screen_owner; min.u32 screen_a, screen_a, screen_owner;\n"
            "mov.b64 screen_wide, {screen_a, screen_b}; not.b64 screen_wide, screen_wide;\n"
            "@screen_clash red.global.max.u64 [" SCREEN_SYMBOL "+%zu], screen_wide;\n",
            i * sizeof(uint32_t), offsetof(Screen, clash));
}

static bool needs_claims(const Body *body, const CheckSite *site) {
    const Slice *slice = body->shared->slice;
    return site->sources & (slice->facts->written | slice->aliased) && !is_threads_own(site);
}

void screen_code_before(Body *body, size_t index) {
    if (!screens(body))
        return;
    const PtxInstruction *instruction = body_instruction(body, index);
    const Step *step = &body->code->steps[index];
    bool synchronises = instruction_synchronises(instruction), is_marked = synchronises;
    for (int i = 0; i < step->count; i++)
        is_marked |= is_shared(&step->sites[i]) || needs_claims(body, &step->sites[i]);
    if (!is_marked)
        return;
    unsigned done = emit_new_label(body);
    emit_skip_unless_guarded(body, instruction, done);
    if (synchronises)
        put_hashing(body, index, "1");
    for (const CheckSite *site = step->sites; site < step->sites + MAX(step->count, 0); site++)
        if (is_shared(site))
            put_shared_access(body, index, site);
        else if (needs_claims(body, site))
            put_claims(body, site);
    emit_label(body, done);
}

// The sum does not depend on the order of the threads. One that was never hashed adds nothing.
void screen_code_leave(Body *body) {
    if (!screens(body))
        return;
    g_string_append(
        body->out,
        "mov.b64 screen_wide, {screen_hash, screen_thread};\n"
        "mul.lo.u64 screen_wide, screen_wide, 0x9e3779b97f4a7c15;\n"
        "shr.u64 screen_size, screen_wide, 29; xor.b64 screen_wide, screen_wide, screen_size;\n"
        "mul.lo.u64 screen_wide, screen_wide, 0xbf58476d1ce4e5b9;\n"
        "ld.global.u64 screen_at, [" SCREEN_SYMBOL "];\n"
        "mad.wide.u32 screen_at, screen_block, 8, screen_at;\n"
        "setp.ne.u32 screen_on, screen_hash, 1;\n"
        "@screen_on red.global.add.u64 [screen_at], screen_wide;\n");
}
