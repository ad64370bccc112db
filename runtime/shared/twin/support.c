#include "runtime/shared/twin/support.h"

#include <inttypes.h>

#include "runtime/shared/ptx/function_table.h"

// The text below spells these out.
_Static_assert(sizeof(TwinRange) == 32 && sizeof(TwinContext) == 48 && sizeof(TwinRecord) == 48 &&
                   offsetof(TwinControl, counted) == 32 && offsetof(TwinSignals, first) == 48 &&
                   offsetof(TwinSignals, callee) == 80 && TWIN_PART_BITS == 24 &&
                   TWIN_COUNTED_BITS == 16 && TWIN_COUNTED == 0x1000,
               "the twin's code and the host must agree");

static const char examine_heading[] =
    ".func (.param .b64 result) icuda_twin_examine(.param .b64 p0, .param .b64 p1,\n"
    "    .param .b64 p2, .param .b64 p3, .param .b32 p4, .param .b32 p5, .param .b32 p6)\n"
    "{\n"
    ".reg .pred p;\n"
    ".reg .b32 site, line, mode, n, m, k;\n"
    ".reg .b64 address, bytes, twin_context, twin_tag, twin_wide, control, signals;\n"
    ".reg .b64 at, a, b, low, high, key;\n"
    "ld.param.b64 address, [p0]; ld.param.b64 bytes, [p1];\n"
    "ld.param.b64 twin_context, [p2]; ld.param.b64 twin_tag, [p3];\n"
    "ld.param.b32 site, [p4]; ld.param.b32 line, [p5]; ld.param.b32 mode, [p6];\n"
    "ld.global.v2.u64 {control, signals}, [twin_context];\n";

// Sorts out generic addresses, and then looks for the last range that starts by the address.
// Unrolled, these loops would treble the time that a small twin takes to assemble.
static const char examine_search[] =
    "add.s64 key, twin_context, 48; mov.b64 at, key;\n"
    "and.b32 n, mode, 0x200; setp.eq.u32 p, n, 0; @p bra record;\n"
    "and.b32 n, mode, 0x400; setp.eq.u32 p, n, 0; @p bra not_shared;\n"
    "isspacep.shared p, address; @!p bra not_shared;\n"
    "cvta.shared.u64 a, %twin_shared_begin; sub.s64 address, address, a;\n"
    "or.b32 site, site, 0x800000; bra record;\n"
    "not_shared:\n"
    "cvt.u32.u64 n, address; and.b32 n, n, mode; and.b32 n, n, 0xff;\n"
    "setp.ne.u32 p, n, 0; @p bra record;\n"
    "and.b32 n, mode, 0x400; setp.eq.u32 p, n, 0; @p bra search;\n"
    "isspacep.global p, address; @!p bra done;\n"
    "search:\n"
    "ld.global.u64 high, [twin_context+40]; mov.b64 low, 0;\n"
    "halve: .pragma \"nounroll\";\n"
    "add.s64 b, low, high; shr.u64 b, b, 1; mad.lo.s64 at, b, 32, key;\n"
    "ld.global.u64 a, [at]; setp.le.u64 p, a, address;\n"
    "selp.b64 low, b, low, p; selp.b64 high, high, b, p;\n"
    "sub.s64 b, high, low; setp.gt.u64 p, b, 1; @p bra halve;\n"
    "mad.lo.s64 at, low, 32, key;\n"
    "ld.global.v2.u64 {a, b}, [at]; sub.s64 b, b, bytes;\n"
    "setp.lt.s64 p, address, a; setp.gt.or.s64 p, address, b, p; @p bra record;\n"
    "and.b32 n, mode, 0x100; setp.eq.u32 p, n, 0; @p bra allow;\n"
    "ld.volatile.global.u64 a, [control+16]; setp.eq.u64 p, a, twin_tag; @p bra allow;\n"
    "st.volatile.global.u64 [control+16], twin_tag;\n"
    "st.volatile.global.u64 [signals+24], twin_tag;\n"
    "allow:\n";

// A range that is both written and read needs a copy. Without one, the run is worth nothing.
static const char examine_uses[] =
    "shr.u32 n, mode, 13; cvt.u64.u32 a, n; ld.volatile.global.u64 b, [at+24];\n"
    "or.b64 low, a, b; setp.eq.u64 p, low, b; @p bra used;\n"
    "atom.global.or.b64 b, [at+24], a; or.b64 low, a, b;\n"
    "used:\n"
    "ld.global.u64 a, [at+16]; setp.ne.u64 p, low, 3; setp.ne.or.u64 p, a, 0, p; @p bra done;\n"
    "ld.volatile.global.u64 a, [control+8]; setp.eq.u64 p, a, twin_tag; @p bra done;\n";

// Works out the thread's key. The first finding of all claims the records for its run.
static const char examine_claim[] =
    "bra done;\n"
    "record:\n"
    "and.b32 n, mode, 0x1000; setp.ne.u32 p, n, 0; @p bra refuse;\n"
    "ld.volatile.global.u64 a, [control+8]; setp.eq.u64 p, a, twin_tag; @p bra refuse;\n"
    "mov.u32 n, %ctaid.z; mov.u32 m, %nctaid.y; mov.u32 k, %ctaid.y; mad.lo.u32 n, n, m, k;\n"
    "mov.u32 m, %nctaid.x; mul.wide.u32 key, n, m;\n"
    "mov.u32 k, %ctaid.x; cvt.u64.u32 a, k; add.s64 key, key, a;\n"
    "min.u64 key, key, 0x3ffffffe; shl.b64 key, key, 10;\n"
    "mov.u32 n, %tid.z; mov.u32 m, %ntid.y; mov.u32 k, %tid.y; mad.lo.u32 n, n, m, k;\n"
    "mov.u32 m, %ntid.x; mov.u32 k, %tid.x; mad.lo.u32 n, n, m, k;\n"
    "cvt.u64.u32 a, n; or.b64 key, key, a;\n"
    "ld.volatile.global.u64 a, [control]; setp.ne.u64 p, a, 0; @p bra claimed;\n"
    "atom.global.cas.b64 a, [control], 0, twin_tag; setp.ne.u64 p, a, 0; @p bra claimed;\n"
    "cvt.u64.u32 a, site; st.volatile.global.v2.u64 [signals+48], {a, bytes};\n"
    "st.volatile.global.v2.u64 [signals+64], {address, key};\n"
    "membar.sys; st.volatile.global.u64 [signals+8], twin_tag; mov.b64 a, twin_tag;\n"
    "claimed:\n"
    "setp.ne.u64 p, a, twin_tag; @p bra refuse;\n"
    "mov.u64 at, " TWIN_RECORDS_SYMBOL "; mul.wide.u32 a, line, 48; add.s64 at, at, a;\n";

// A function forgets between calls that it has counted a thread, so it keeps a set.
static const char examine_recount[] =
    "and.b32 m, mode, 0x800; setp.eq.u32 p, m, 0; @p bra count;\n"
    "and.b32 n, n, 31; shl.b32 n, 1, n;\n"
    "shr.u64 high, key, 5; shl.b64 high, high, 24; cvt.u64.u32 a, line; add.s64 high, high, a;\n"
    "add.s64 high, high, 1; mul.lo.u64 low, high, 0x61c8864680b583eb; shr.u64 low, low, 48;\n"
    "mov.b32 k, 0;\n"
    "probe: .pragma \"nounroll\";\n"
    "and.b64 low, low, 0xffff; mad.lo.s64 b, low, 16, control;\n"
    "atom.global.cas.b64 a, [b+32], 0, high;\n"
    "setp.eq.u64 p, a, 0; @p bra mark;\n"
    "setp.eq.u64 p, a, high; @p bra mark;\n"
    "add.s64 low, low, 1; add.s32 k, k, 1; setp.lt.u32 p, k, 64; @p bra probe;\n"
    "st.volatile.global.u64 [signals+40], 1; bra offer;\n"
    "mark:\n"
    "atom.global.or.b32 m, [b+40], n; and.b32 m, m, n; setp.ne.u32 p, m, 0; @p bra refuse;\n";

static const char examine_offer[] =
    "count:\n"
    "red.global.add.u64 [at+40], 1;\n"
    "offer:\n"
    "not.b64 key, key; shl.b64 key, key, 24;\n"
    "ld.volatile.global.u64 a, [at]; setp.ge.u64 p, a, key; @p bra refuse;\n"
    "cvt.u64.u32 a, site; or.b64 a, a, key; red.global.max.u64 [at], a;\n"
    "min.u64 a, bytes, 0xffffff; or.b64 a, a, key; red.global.max.u64 [at+8], a;\n"
    "and.b64 a, address, 0xffffff; or.b64 a, a, key; red.global.max.u64 [at+16], a;\n"
    "shr.u64 a, address, 24; and.b64 a, a, 0xffffff; or.b64 a, a, key;\n"
    "red.global.max.u64 [at+24], a;\n"
    "shr.u64 a, address, 48; or.b64 a, a, key; red.global.max.u64 [at+32], a;\n"
    "refuse:\n"
    "mov.b64 at, 0;\n"
    "done:\n"
    "st.param.b64 [result], at;\n"
    "ret;\n"
    "}\n";

// A twin's malloc takes from a heap of its own, to which nothing is given back.
static const char allocate_heading[] =
    ".func (.param .b64 result) icuda_twin_allocate(.param .b64 p0)\n"
    "{\n"
    ".reg .pred p; .reg .b64 bytes, at, twin_wide;\n";

static const char allocate_body[] =
    "ld.param.b64 bytes, [p0]; min.u64 bytes, bytes, 0x100000000;\n"
    "add.s64 bytes, bytes, 16; and.b64 bytes, bytes, -16;\n"
    "atom.global.add.u64 at, [twin_context+16], bytes; add.s64 bytes, bytes, at;\n"
    "ld.global.u64 twin_wide, [twin_context+24]; setp.le.u64 p, bytes, twin_wide; @p bra done;\n";

static const char allocate_end[] = "mov.b64 at, 0;\ndone:\nst.param.b64 [result], at;\nret;\n}\n";

static const char resolve_heading[] =
    ".func (.param .b64 result) icuda_twin_resolve(.param .b64 p0)";

void support_find_size(const PtxVariable *variable, const char *name, GString *out) {
    if (variable->space == PTX_SHARED && !variable->bytes)
        g_string_append_printf(out,
                               "{ .reg .b32 twin_size; mov.u32 twin_size, %%dynamic_smem_size; "
                               "cvt.u64.u32 %s, twin_size; }\n",
                               name);
    else
        g_string_append_printf(out, "mov.b64 %s, %zu;\n", name, variable->bytes);
}

static void find_shared(const KernelFacts *facts, GString *out) {
    const GPtrArray *shared = facts->program.shared;
    bool is_known = !facts->has_other_shared;
    g_string_append_printf(out,
                           ".reg .b64 %%twin_shared_begin, %%twin_shared_end;\n"
                           "mov.b64 %%twin_shared_begin, %d; mov.b64 %%twin_shared_end, %d;\n",
                           is_known && shared->len ? INT32_MAX : 0, is_known ? 0 : INT32_MAX);
    for (guint i = 0; is_known && i < shared->len; i++) {
        const PtxVariable *variable = shared->pdata[i];
        g_string_append(out, "{ .reg .b64 twin_at, twin_length;\n");
        support_find_size(variable, "twin_length", out);
        g_string_append_printf(out,
                               "mov.u64 twin_at, %s;\n"
                               "min.u64 %%twin_shared_begin, %%twin_shared_begin, twin_at;\n"
                               "add.s64 twin_at, twin_at, twin_length;\n"
                               "max.u64 %%twin_shared_end, %%twin_shared_end, twin_at; }\n",
                               variable->name);
    }
}

void support_enter(const Slice *slice, bool is_entry, GString *out) {
    g_string_append(out, ".reg .b64 twin_context, twin_tag;\n");
    if (is_entry)
        g_string_append(out, "ld.param.u64 twin_context, [" TWIN_ARGUMENT_SYMBOL "];\n"
                             "ld.param.u64 twin_tag, [" TWIN_ARGUMENT_SYMBOL "+8];\n");
    else
        g_string_append(out, "ld.shared.v2.u64 {twin_context, twin_tag}, [icuda_twin_handed];\n");
    // Every thread writes the same, and reads only after it has.
    if (is_entry && slice->has_calls)
        g_string_append(out, "st.shared.v2.u64 [icuda_twin_handed], {twin_context, twin_tag};\n");
    find_shared(slice->facts, out);
}

void support_note_stop(TwinStop reason, GString *out) {
    g_string_append_printf(out, "ld.global.u64 twin_wide, [twin_context];\n"
                                "st.volatile.global.u64 [twin_wide+8], twin_tag; membar.gl;\n"
                                "ld.global.u64 twin_wide, [twin_context+8];\n"
                                "st.volatile.global.u64 [twin_wide+16], twin_tag;\n");
    if (reason != TWIN_STOP_ASKED)
        g_string_append_printf(out, "st.volatile.global.u64 [twin_wide+32], %d;\n", reason);
}

static void define_examine(const Slice *slice, GString *out) {
    g_string_append(out, examine_heading);
    find_shared(slice->facts, out);
    g_string_append(out, examine_search);
    if (slice_discovers(slice)) {
        g_string_append(out, examine_uses);
        support_note_stop(TWIN_STOP_UNCOPIED, out);
    }
    g_string_append(out, examine_claim);
    if (slice->has_calls)
        g_string_append(out, examine_recount);
    g_string_append(out, examine_offer);
}

static void define_offsets(const GArray *offsets, GString *out) {
    g_string_append_printf(out,
                           ".global .align 8 .s64 " TWIN_OFFSETS_SYMBOL "[%u] = ", offsets->len);
    for (guint i = 0; i < offsets->len; i++)
        g_string_append_printf(out, "%c%" PRId64, i ? ',' : '{',
                               g_array_index(offsets, int64_t, i));
    g_string_append(out, "};\n");
}

void support_define_resolver(const KernelFacts *facts, GString *out) {
    g_string_append_printf(out,
                           "%s\n{\n.reg .pred p; .reg .b64 address, own, kernels, found;\n"
                           "ld.param.b64 address, [p0]; mov.b64 found, 0;\n",
                           resolve_heading);
    for (guint i = 0; i < facts->pointed_at->len; i++)
        g_string_append_printf(
            out,
            "mov.u64 own, %s; ld.global.u64 kernels, [" PTX_FUNCTION_TABLE "+%zu];\n"
            "setp.eq.u64 p, address, own; setp.eq.or.u64 p, address, kernels, p;\n"
            "selp.b64 found, own, found, p;\n",
            ((const PtxFunction *)facts->pointed_at->pdata[i])->name, i * sizeof(uint64_t));
    g_string_append(out, "st.param.b64 [result], found;\nret;\n}\n");
}

void support_define(const Slice *slice, size_t line_count, const GArray *offsets, GString *out) {
    g_string_append_printf(out, ".visible .global .align 16 .b8 " TWIN_RECORDS_SYMBOL "[%zu];\n",
                           MAX(line_count, 1) * sizeof(TwinRecord));
    g_string_append(out, ".shared .align 16 .b8 icuda_twin_handed[32];\n");
    if (offsets->len)
        define_offsets(offsets, out);
    if (slice->facts->pointed_at->len) // The host fills it from the kernel's.
        g_string_append_printf(out, ".visible .global .align 8 .u64 " PTX_FUNCTION_TABLE "[%u];\n",
                               slice->facts->pointed_at->len);
    if (slice->calls_pointers)
        g_string_append_printf(out, "%s;\n", resolve_heading);
    define_examine(slice, out);
    if (!slice->allocates)
        return;
    g_string_append(out, allocate_heading);
    support_enter(slice, false, out);
    g_string_append(out, allocate_body);
    support_note_stop(TWIN_STOP_HEAP, out);
    g_string_append(out, allocate_end);
}
