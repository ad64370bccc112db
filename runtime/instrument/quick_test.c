// Bounds are compared as signed numbers, `begin <= address <= end - bytes`, so that no sum wraps.
#include "runtime/instrument/quick_test.h"

#include <inttypes.h>

#include "runtime/instrument/support.h"
#include "runtime/memory/slots.h"

_Static_assert(SLOTS_BASE % SLOTS_BYTES == 0, "an address's own bits must give its slot");

static const char *const space_names[] = {
    [PTX_GLOBAL] = "global", [PTX_SHARED] = "shared", [PTX_LOCAL] = "local", [PTX_CONST] = "const"};

void quick_test_declare(GString *out) {
    g_string_append(out, ".reg .b64 %twin_address, %twin_bytes;\n"
                         ".reg .b64 twin_table, twin_begin, twin_end, twin_wide;\n"
                         ".reg .b32 twin_word;\n"
                         ".reg .pred twin_good, twin_also;\n"
                         "ld.global.nc.u64 twin_table, [" TWIN_STATE_SYMBOL "];\n");
}

static void find_variable(const PtxVariable *variable, PtxSpace space, const char *name,
                          GString *out) {
    g_string_append_printf(out, "mov.u64 %s, %s;\n", name, variable->name);
    if (space == PTX_GENERIC && variable->space != PTX_PARAM)
        g_string_append_printf(out, "cvta.%s.u64 %s, %s;\n", space_names[variable->space], name,
                               name);
}

static void find_address(const PtxFunction *function, const CheckedAccess *access, GString *out) {
    const PtxOperand *base = access->address->items;
    int64_t offset = access->address->offset;
    if (base->kind == PTX_INTEGER) {
        g_string_append_printf(out, "mov.b64 %%twin_address, 0x%" PRIx64 ";\n",
                               base->bits + (uint64_t)offset);
    } else if (base->kind == PTX_VARIABLE) {
        find_variable(base->variable, access->space, "%twin_address", out);
        g_string_append_printf(out, "add.s64 %%twin_address, %%twin_address, %" PRId64 ";\n",
                               (int64_t)((uint64_t)base->offset + (uint64_t)offset));
    } else if (ptx_type_bytes(function->registers[base->index].type) == 8) {
        g_string_append_printf(out, "add.s64 %%twin_address, %s, %" PRId64 ";\n", base->name,
                               offset);
    } else {
        g_string_append_printf(
            out, "add.s32 twin_word, %s, %" PRId64 "; cvt.s64.s32 %%twin_address, twin_word;\n",
            base->name, offset);
    }
}

static void find_bytes(const PtxFunction *function, const CheckedAccess *access, GString *out) {
    const PtxOperand *count = access->byte_count, *stride = access->stride;
    size_t step = access->rows ? (access->rows - 1) * ptx_type_bytes(access->type) : 0;
    if (count && function->registers[count->index].type == PTX_PRED)
        g_string_append_printf(out, "selp.b64 %%twin_bytes, %zu, %zu, %s;\n",
                               count->negated ? access->bytes : 0,
                               count->negated ? 0 : access->bytes, count->name);
    else if (count)
        g_string_append_printf(out, "cvt.u64.u32 %%twin_bytes, %s;\n", count->name);
    else if (stride && stride->kind == PTX_REGISTER)
        g_string_append_printf(out, "mad.wide.u32 %%twin_bytes, %s, %zu, %zu;\n", stride->name,
                               step, access->bytes);
    else
        g_string_append_printf(out, "mov.b64 %%twin_bytes, %zu;\n",
                               stride ? (size_t)stride->bits * step + access->bytes
                                      : MAX(access->rows, 1) * access->bytes);
}

void quick_test_locate(const PtxFunction *function, const CheckedAccess *access, GString *out) {
    find_address(function, access, out);
    find_bytes(function, access, out);
}

static void compare(const char *predicate, GString *out) {
    g_string_append_printf(out,
                           "sub.s64 twin_end, twin_end, %%twin_bytes;\n"
                           "setp.ge.s64 %s, %%twin_address, twin_begin;\n"
                           "setp.le.and.s64 %s, %%twin_address, twin_end, %s;\n",
                           predicate, predicate, predicate);
}

static void test_table(const CheckSite *site, GString *out) {
    g_string_append_printf(out,
                           "shr.u64 twin_wide, %%twin_address, %d;\n"
                           "cvt.u32.u64 twin_word, twin_wide; and.b32 twin_word, twin_word, %d;\n"
                           "mad.wide.u32 twin_wide, twin_word, %zu, twin_table;\n"
                           "ld.global.nc.v2.u64 {twin_begin, twin_end}, [twin_wide];\n",
                           SLOT_SHIFT, SLOT_COUNT - 1, sizeof(SlotBounds));
    if (site->access.kind == CHECK_READ)
        g_string_append_printf(out, "and.b64 twin_begin, twin_begin, 0x%" PRIx64 ";\n",
                               TWIN_READ_ONLY - 1);
    compare("twin_good", out);
}

static void test_generic(const CheckSite *site, GString *out) {
    test_table(site, out);
    g_string_append(out, "cvta.shared.u64 twin_begin, %twin_shared_begin;\n"
                         "sub.s64 twin_end, %twin_shared_end, %twin_shared_begin;\n"
                         "add.s64 twin_end, twin_end, twin_begin;\n"
                         "isspacep.shared twin_also, %twin_address;\n"
                         "selp.b64 twin_end, twin_end, twin_begin, twin_also;\n");
    compare("twin_also", out);
    g_string_append(out, "or.pred twin_good, twin_good, twin_also;\n"
                         "isspacep.local twin_also, %twin_address;\n"
                         "or.pred twin_good, twin_good, twin_also;\n");
}

static void test_variable(const CheckSite *site, GString *out) {
    Origin origin = site->origin;
    find_variable(origin.variable, site->access.space, "twin_begin", out);
    if (origin.start)
        g_string_append_printf(out, "add.s64 twin_begin, twin_begin, %zu;\n", origin.start);
    if (origin.bytes) {
        g_string_append_printf(out, "add.s64 twin_end, twin_begin, %zu;\n", origin.bytes);
    } else {
        support_find_size(origin.variable, "twin_end", out);
        g_string_append(out, "add.s64 twin_end, twin_end, twin_begin;\n");
    }
    compare("twin_good", out);
}

static void test_block(const CheckSite *site, GString *out) {
    (void)site;
    g_string_append(
        out, "mov.b64 twin_begin, %twin_shared_begin; mov.b64 twin_end, %twin_shared_end;\n");
    compare("twin_good", out);
}

static void test_nothing(const CheckSite *site, GString *out) {
    (void)site;
    g_string_append(out, "setp.ge.s64 twin_good, %twin_bytes, 0;\n");
}

void quick_test_emit(const CheckSite *site, GString *out) {
    static void (*const tests[])(const CheckSite *, GString *) = {
        [SITE_GLOBAL] = test_table, [SITE_GENERIC] = test_generic, [SITE_VARIABLE] = test_variable,
        [SITE_BLOCK] = test_block,  [SITE_ALIGNED] = test_nothing, [SITE_TRUSTED] = test_nothing};
    tests[site->kind](site, out);
    if (site->access.alignment > 1)
        g_string_append_printf(out,
                               "cvt.u32.u64 twin_word, %%twin_address;\n"
                               "and.b32 twin_word, twin_word, %zu;\n"
                               "setp.eq.and.u32 twin_good, twin_word, 0, twin_good;\n",
                               site->access.alignment - 1);
    if (site->access.byte_count)
        g_string_append(out, "setp.eq.or.u64 twin_good, %twin_bytes, 0, twin_good;\n");
}

bool quick_test_is_needless(const CheckSite *site) {
    const CheckedAccess *access = &site->access;
    const PtxOperand *base = access->address->items;
    if (site->kind != SITE_VARIABLE || base->kind != PTX_VARIABLE || access->rows)
        return site->kind == SITE_TRUSTED;
    uint64_t offset = (uint64_t)base->offset + (uint64_t)access->address->offset;
    return offset < base->variable->bytes && access->bytes <= base->variable->bytes - offset &&
           offset % access->alignment == 0 && base->variable->alignment >= access->alignment;
}
