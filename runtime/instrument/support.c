#include "runtime/instrument/support.h"

#include <inttypes.h>

// The text below spells these out.
_Static_assert(sizeof(TwinState) == 48 && sizeof(TwinRange) == 24 && sizeof(TwinRecord) == 48 &&
                   offsetof(TwinSignals, uncounted) == 16 && TWIN_PART_BITS == 24 &&
                   TWIN_COUNTED_BITS == 16 && TWIN_COUNTED == 0x1000,
               "the twin's code and the host must agree");

static const char examine_heading[] =
    ".func (.param .b32 verdict) icuda_twin_examine(.param .b64 p0, .param .b64 p1,\n"
    "    .param .b32 p2, .param .b32 p3, .param .b32 p4)\n"
    "{\n"
    ".reg .pred p;\n"
    ".reg .b32 site, line, mode, good, n, m, k;\n"
    ".reg .b64 address, bytes, signals, at, a, b, low, high, key;\n"
    "ld.param.b64 address, [p0]; ld.param.b64 bytes, [p1];\n"
    "ld.param.b32 site, [p2]; ld.param.b32 line, [p3]; ld.param.b32 mode, [p4];\n"
    "ld.global.u64 signals, [icuda_twin_state+24];\n"
    "mov.b32 good, 0;\n";

// Sorts out generic addresses, and then looks for the last range that starts by the address.
// Unrolled, these loops would treble the time that a small twin takes to assemble.
static const char examine_search[] =
    "and.b32 n, mode, 0x200; setp.eq.u32 p, n, 0; @p bra record;\n"
    "and.b32 n, mode, 0x400; setp.eq.u32 p, n, 0; @p bra not_shared;\n"
    "isspacep.shared p, address; @!p bra not_shared;\n"
    "cvta.shared.u64 a, %twin_shared_begin; sub.s64 address, address, a;\n"
    "or.b32 site, site, 0x800000; bra record;\n"
    "not_shared:\n"
    "cvt.u32.u64 n, address; and.b32 n, n, mode; and.b32 n, n, 0xff;\n"
    "setp.ne.u32 p, n, 0; @p bra record;\n"
    "and.b32 n, mode, 0x400; setp.eq.u32 p, n, 0; @p bra search;\n"
    "isspacep.global p, address; @!p bra allow;\n"
    "search:\n"
    "ld.global.u64 key, [icuda_twin_state+8]; ld.global.u64 high, [icuda_twin_state+16];\n"
    "mov.b64 low, 0;\n"
    "halve: .pragma \"nounroll\";\n"
    "add.s64 b, low, high; shr.u64 b, b, 1; mad.lo.s64 at, b, 24, key;\n"
    "ld.global.u64 a, [at]; setp.le.u64 p, a, address;\n"
    "selp.b64 low, b, low, p; selp.b64 high, high, b, p;\n"
    "sub.s64 b, high, low; setp.gt.u64 p, b, 1; @p bra halve;\n"
    "mad.lo.s64 at, low, 24, key;\n"
    "ld.global.u64 a, [at]; setp.lt.s64 p, address, a; @p bra record;\n"
    "ld.global.u64 b, [at+8]; sub.s64 b, b, bytes; setp.gt.s64 p, address, b; @p bra record;\n"
    "and.b32 n, mode, 0x100; setp.eq.u32 p, n, 0; @p bra allow;\n"
    "ld.global.u32 n, [at+16]; setp.ne.u32 p, n, 0; @p bra allow;\n"
    "ld.global.u32 n, [at+20]; setp.ne.u32 p, n, 0; @p bra done;\n"
    "st.global.u32 [at+20], 1; st.volatile.global.u32 [signals+12], 1; bra done;\n";

// Works out the thread's key, and counts the thread unless it has been counted for this line.
static const char examine_count[] =
    "record:\n"
    "and.b32 n, mode, 0x1000; setp.ne.u32 p, n, 0; @p bra done;\n"
    "mov.u32 n, %ctaid.z; mov.u32 m, %nctaid.y; mov.u32 k, %ctaid.y; mad.lo.u32 n, n, m, k;\n"
    "mov.u32 m, %nctaid.x; mul.wide.u32 key, n, m;\n"
    "mov.u32 k, %ctaid.x; cvt.u64.u32 a, k; add.s64 key, key, a;\n"
    "min.u64 key, key, 0x3ffffffe; shl.b64 key, key, 10;\n"
    "mov.u32 n, %tid.z; mov.u32 m, %ntid.y; mov.u32 k, %tid.y; mad.lo.u32 n, n, m, k;\n"
    "mov.u32 m, %ntid.x; mov.u32 k, %tid.x; mad.lo.u32 n, n, m, k;\n"
    "cvt.u64.u32 a, n; or.b64 key, key, a;\n"
    "mov.u64 at, icuda_twin_records; mul.wide.u32 a, line, 48; add.s64 at, at, a;\n"
    "and.b32 m, mode, 0x800; setp.eq.u32 p, m, 0; @p bra count;\n"
    "and.b32 n, n, 31; shl.b32 n, 1, n;\n"
    "shr.u64 high, key, 5; shl.b64 high, high, 24; cvt.u64.u32 a, line; add.s64 high, high, a;\n"
    "add.s64 high, high, 1; mul.lo.u64 low, high, 0x61c8864680b583eb; shr.u64 low, low, 48;\n"
    "mov.b32 k, 0;\n"
    "probe: .pragma \"nounroll\";\n"
    "ld.global.u64 b, [icuda_twin_state+32]; and.b64 low, low, 0xffff; mad.lo.s64 b, low, 16, b;\n"
    "atom.global.cas.b64 a, [b], 0, high;\n"
    "setp.eq.u64 p, a, 0; @p bra mark;\n"
    "setp.eq.u64 p, a, high; @p bra mark;\n"
    "add.s64 low, low, 1; add.s32 k, k, 1; setp.lt.u32 p, k, 64; @p bra probe;\n"
    "st.volatile.global.u32 [signals+16], 1; bra offer;\n"
    "mark:\n"
    "atom.global.or.b32 m, [b+8], n; and.b32 m, m, n; setp.ne.u32 p, m, 0; @p bra done;\n"
    "count:\n"
    "red.global.add.u64 [at+40], 1;\n";

static const char examine_offer[] =
    "offer:\n"
    "not.b64 key, key; shl.b64 key, key, 24;\n"
    "ld.volatile.global.u64 a, [at]; setp.ge.u64 p, a, key; @p bra done;\n"
    "setp.eq.u64 p, a, 0; @p st.volatile.global.u32 [signals+8], 1;\n"
    "cvt.u64.u32 a, site; or.b64 a, a, key; red.global.max.u64 [at], a;\n"
    "min.u64 a, bytes, 0xffffff; or.b64 a, a, key; red.global.max.u64 [at+8], a;\n"
    "and.b64 a, address, 0xffffff; or.b64 a, a, key; red.global.max.u64 [at+16], a;\n"
    "shr.u64 a, address, 24; and.b64 a, a, 0xffffff; or.b64 a, a, key;\n"
    "red.global.max.u64 [at+24], a;\n"
    "shr.u64 a, address, 48; or.b64 a, a, key; red.global.max.u64 [at+32], a;\n"
    "bra done;\n"
    "allow:\n"
    "mov.b32 good, 1;\n"
    "done:\n"
    "st.param.b32 [verdict], good;\n"
    "ret;\n"
    "}\n";

static const char print[] =
    ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);\n"
    ".func (.param .b32 count) icuda_twin_print(.param .b64 p0, .param .b64 p1)\n"
    "{\n"
    ".reg .pred p; .reg .b32 n; .reg .b64 format, values, quiet;\n"
    "ld.param.b64 format, [p0]; ld.param.b64 values, [p1]; mov.b32 n, 0;\n"
    "ld.global.u64 quiet, [icuda_twin_state+40]; setp.ne.u64 p, quiet, 0; @p bra done;\n"
    "{\n"
    ".param .b64 a0; .param .b64 a1; .param .b32 result;\n"
    "st.param.b64 [a0], format; st.param.b64 [a1], values;\n"
    "call (result), vprintf, (a0, a1);\n"
    "ld.param.b32 n, [result];\n"
    "}\n"
    "done:\n"
    "st.param.b32 [count], n;\n"
    "ret;\n"
    "}\n";

void support_find_size(const PtxVariable *variable, const char *name, GString *out) {
    if (variable->space == PTX_SHARED && !variable->bytes)
        g_string_append_printf(out,
                               "{ .reg .b32 twin_size; mov.u32 twin_size, %%dynamic_smem_size; "
                               "cvt.u64.u32 %s, twin_size; }\n",
                               name);
    else
        g_string_append_printf(out, "mov.b64 %s, %zu;\n", name, variable->bytes);
}

void support_find_shared(const Survey *survey, GString *out) {
    const GPtrArray *shared = survey->program.shared;
    bool is_known = !survey->has_other_shared;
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

void support_declare(const Survey *survey, size_t line_count, GString *out) {
    g_string_append_printf(out,
                           ".visible .global .align 16 .b8 " TWIN_STATE_SYMBOL "[%zu];\n"
                           ".visible .global .align 16 .b8 " TWIN_RECORDS_SYMBOL "[%zu];\n",
                           sizeof(TwinState), MAX(line_count, 1) * sizeof(TwinRecord));
    if (survey->traits.prints)
        g_string_append(out, print);
}

void support_define_examine(const Survey *survey, GString *out) {
    g_string_append(out, examine_heading);
    support_find_shared(survey, out);
    g_string_append(out, examine_search);
    g_string_append(out, examine_count);
    g_string_append(out, examine_offer);
}
