// Bounds are compared as signed numbers, `begin <= address <= end - bytes`, so that no sum wraps.
#include "runtime/shared/twin/quick_test.h"

#include <inttypes.h>

#include "runtime/shared/twin/support.h"

static const char *const space_names[] = {
    [PTX_GLOBAL] = "global", [PTX_SHARED] = "shared", [PTX_LOCAL] = "local", [PTX_CONST] = "const"};

void quick_test_declare(GString *out) {
    g_string_append(out, ".reg .b64 %twin_address, %twin_bytes;\n"
                         ".reg .b64 twin_begin, twin_end, twin_shift, twin_wide, twin_moved;\n"
                         ".reg .b32 twin_word, twin_rank;\n"
                         ".reg .pred twin_good, twin_also, twin_writable;\n");
}

void quick_test_declare_cache(unsigned cache, GString *out) {
    static const char *const parts[] = {"begin", "end", "shift"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(out, ".reg .b64 twin_%s%u; mov.b64 twin_%s%u, 0;\n", parts[i], cache,
                               parts[i], cache);
}

void quick_test_learn(int cache, GString *out) {
    g_string_append(out, "@twin_good ld.global.u64 twin_shift, [twin_wide+16];\n");
    if (cache >= 0)
        g_string_append_printf(out,
                               "@twin_good ld.global.v2.u64 {twin_begin%d, twin_end%d}, "
                               "[twin_wide];\n@twin_good mov.b64 twin_shift%d, twin_shift;\n",
                               cache, cache, cache);
}

static void load_from_source(const char *name, int source, size_t offset, GString *out) {
    g_string_append_printf(out, "ld.param.u64 %s, [" TWIN_ARGUMENT_SYMBOL "+%zu];\n", name,
                           sizeof(TwinArgument) + (size_t)source * sizeof(TwinRange) + offset);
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

static void find_bytes(const PtxFunction *function, const CheckSite *site, GString *out) {
    const CheckedAccess *access = &site->access;
    const PtxOperand *count = access->byte_count, *stride = access->stride;
    size_t step = access->rows ? (access->rows - 1) * ptx_type_bytes(access->type) : 0;
    if (site->map >= 0)
        load_from_source("%twin_bytes", site->map, offsetof(TwinRange, end), out);
    else if (count && function->registers[count->index].type == PTX_PRED)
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

void quick_test_locate(const PtxFunction *function, const CheckSite *site, GString *out) {
    find_address(function, &site->access, out);
    find_bytes(function, site, out);
}

void quick_test_bring_home(const CheckSite *site, GString *out) {
    g_string_append(out, "{ .reg .b32 twin_own; mov.u32 twin_own, %cluster_ctarank;\n");
    if (site->access.space == PTX_GENERIC)
        g_string_append(out, "mov.b32 twin_rank, 0;\n"
                             "isspacep.shared::cluster twin_also, %twin_address;\n"
                             "@twin_also getctarank.u64 twin_rank, %twin_address;\n"
                             "@twin_also mapa.u64 %twin_address, %twin_address, twin_own;\n");
    else
        g_string_append(out, "cvt.u32.u64 twin_word, %twin_address;\n"
                             "getctarank.shared::cluster.u32 twin_rank, twin_word;\n"
                             "mapa.shared::cluster.u32 twin_word, twin_word, twin_own;\n"
                             "cvt.s64.s32 %twin_address, twin_word;\n");
    g_string_append(out, "mov.u32 twin_own, %cluster_nctarank;\n"
                         "setp.lt.u32 twin_good, twin_rank, twin_own; }\n");
}

static void compare(const char *predicate, GString *out) {
    g_string_append_printf(out,
                           "sub.s64 twin_end, twin_end, %%twin_bytes;\n"
                           "setp.ge.s64 %s, %%twin_address, twin_begin;\n"
                           "setp.le.and.s64 %s, %%twin_address, twin_end, %s;\n",
                           predicate, predicate, predicate);
}

static void test_array(const CheckSite *site, int cache, GString *out) {
    int source = source_set_only(site->sources);
    if (cache >= 0) {
        g_string_append_printf(out,
                               "mov.b64 twin_begin, twin_begin%d; mov.b64 twin_end, twin_end%d;\n"
                               "mov.b64 twin_shift, twin_shift%d;\n",
                               cache, cache, cache);
    } else {
        load_from_source("twin_begin", source, offsetof(TwinRange, begin), out);
        load_from_source("twin_end", source, offsetof(TwinRange, end), out);
        load_from_source("twin_shift", source, offsetof(TwinRange, shift), out);
    }
    compare("twin_good", out);
}

static void test_generic(GString *out) {
    g_string_append(out, "cvta.shared.u64 twin_begin, %twin_shared_begin;\n"
                         "sub.s64 twin_end, %twin_shared_end, %twin_shared_begin;\n"
                         "add.s64 twin_end, twin_end, twin_begin;\n"
                         "isspacep.shared twin_also, %twin_address;\n"
                         "selp.b64 twin_end, twin_end, twin_begin, twin_also;\n");
    compare("twin_also", out);
    g_string_append(out, "isspacep.local twin_writable, %twin_address;\n"
                         "or.pred twin_also, twin_also, twin_writable;\n"
                         "or.pred twin_good, twin_good, twin_also;\n"
                         "selp.b64 twin_shift, 1, twin_shift, twin_also;\n");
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

static void test_block(GString *out) {
    g_string_append(
        out, "mov.b64 twin_begin, %twin_shared_begin; mov.b64 twin_end, %twin_shared_end;\n");
    compare("twin_good", out);
}

void quick_test_emit(const CheckSite *site, int cache, GString *out) {
    if (site->sources)
        test_array(site, cache, out);
    else if (site->kind == SITE_VARIABLE)
        test_variable(site, out);
    else if (site->kind == SITE_BLOCK)
        test_block(out);
    else
        g_string_append(out, "setp.ge.s64 twin_good, %twin_bytes, 0;\n");
    if (site->kind == SITE_GENERIC)
        test_generic(out);
    if (site->access.alignment > 1)
        g_string_append_printf(out,
                               "cvt.u32.u64 twin_word, %%twin_address;\n"
                               "and.b32 twin_word, twin_word, %zu;\n"
                               "setp.eq.and.u32 twin_good, twin_word, 0, twin_good;\n",
                               site->access.alignment - 1);
    if (site->access.byte_count)
        g_string_append(out, "setp.eq.or.u64 twin_good, %twin_bytes, 0, twin_good;\n");
    if (site->access.lanes)
        g_string_append_printf(out,
                               "mov.u32 twin_word, %%laneid;\n"
                               "setp.ge.or.u32 twin_good, twin_word, %u, twin_good;\n",
                               site->access.lanes);
}

bool quick_test_is_needless(const CheckSite *site) {
    const CheckedAccess *access = &site->access;
    const PtxOperand *base = access->address->items;
    if (site->kind != SITE_VARIABLE || base->kind != PTX_VARIABLE || access->rows ||
        access->byte_count || access->map)
        return site->kind == SITE_TRUSTED;
    uint64_t offset = (uint64_t)base->offset + (uint64_t)access->address->offset;
    return offset < base->variable->bytes && access->bytes <= base->variable->bytes - offset &&
           offset % access->alignment == 0 && base->variable->alignment >= access->alignment;
}
