#include "runtime/shared/twin/emit.h"

#include "runtime/shared/twin/instructions.h"
#include "runtime/shared/twin/support.h"

enum { LINES_IN_A_WORD = 32 };

const PtxInstruction *body_instruction(const Body *body, size_t index) {
    return &body->code->function->instructions[index];
}

static bool is_kept(const Body *body, const CheckSite *site) {
    return body->fates[site->access.instruction - body_instruction(body, 0)] == FATE_KEPT;
}

bool body_moves(const Body *body, const CheckSite *site) {
    return body->shared->slice->stores_globally && site->sources && !site->access.is_mbarrier &&
           is_kept(body, site);
}

static unsigned uses_of(const Body *body, const CheckSite *site) {
    CheckedKind kind = site->access.kind;
    if (!slice_discovers(body->shared->slice) || !body_moves(body, site))
        return 0;
    return (kind != CHECK_WRITE ? TWIN_IS_FED : 0) | (kind != CHECK_READ ? TWIN_IS_FEEDING : 0);
}

// Sites that leave different marks on a range share no cache, since a hit leaves none.
int body_cache_of(Body *body, const CheckSite *site) {
    if (!site->sources || source_set_only(site->sources) >= 0)
        return -1;
    unsigned kind = uses_of(body, site);
    int root = pointers_root_of(body->code->pointers, site->access.address->items);
    GArray *roots = body->roots[kind];
    guint position = 0;
    while (position < roots->len && g_array_index(roots, int, position) != root)
        position++;
    if (position == roots->len)
        g_array_append_val(roots, root);
    return (int)(kind * BODY_CACHES_OF_A_KIND + position % BODY_CACHES_OF_A_KIND);
}

unsigned emit_new_label(Body *body) {
    return body->shared->label_count++;
}

void emit_label(Body *body, unsigned label) {
    g_string_append_printf(body->out, "$twin_%u:\n", label);
}

void emit_branch(Body *body, const char *condition, unsigned label) {
    g_string_append_printf(body->out, "%s bra $twin_%u;\n", condition, label);
}

void emit_skip_unless_guarded(Body *body, const PtxInstruction *instruction, unsigned label) {
    const PtxOperand *guard = instruction->guard;
    if (guard)
        g_string_append_printf(body->out, "@%s%s bra $twin_%u;\n", guard->negated ? "" : "!",
                               guard->name, label);
}

void emit_changed(Body *body, const PtxInstruction *instruction, PtxRange part, const char *text) {
    const char *source = body->shared->slice->facts->program.module->text;
    PtxRange whole = instruction->range;
    g_string_append_len(body->out, source + whole.begin, (gssize)(part.begin - whole.begin));
    g_string_append(body->out, text);
    g_string_append_len(body->out, source + part.end, (gssize)(whole.end - part.end));
    g_string_append_c(body->out, '\n');
}

void emit_original(Body *body, const PtxInstruction *instruction) {
    emit_changed(body, instruction, (PtxRange){instruction->range.end, instruction->range.end}, "");
}

void emit_location(Body *body, const PtxInstruction *instruction) {
    GPtrArray *files = body->shared->files;
    const PtxLocation *location =
        own_line_find(body->shared->slice->facts->program.places, instruction->location);
    if (!location || location == body->location)
        return;
    guint file = files->len;
    if (!g_ptr_array_find_with_equal_func(files, location->file, g_str_equal, &file))
        g_ptr_array_add(files, (char *)location->file);
    g_string_append_printf(body->out, ".loc %u %d 0\n", file + 1, location->line);
    body->location = location;
}

static unsigned mode_of(const Body *body, const CheckSite *site) {
    return (unsigned)(MAX(site->access.alignment, 1) - 1) | (site->sources ? TWIN_SEARCHES : 0) |
           (source_set_only(site->sources) >= 0 ? TWIN_FORESEEN : 0) |
           (site->kind == SITE_GENERIC ? TWIN_GENERIC : 0) |
           (body->code->function->is_entry ? 0 : TWIN_IN_FUNCTION) |
           uses_of(body, site) << TWIN_USES_SHIFT;
}

static void use_counted_word(Body *body, unsigned word) {
    for (guint i = 0; i < body->counted_words->len; i++)
        if (g_array_index(body->counted_words, unsigned, i) == word)
            return;
    g_array_append_val(body->counted_words, word);
}

void emit_examination(Body *body, CheckSite site) {
    sites_add(body->shared->sites, body->shared->slice->facts->program.places, &site);
    unsigned word = site.line / LINES_IN_A_WORD, bit = 1U << site.line % LINES_IN_A_WORD;
    unsigned mode = mode_of(body, &site);
    use_counted_word(body, word);
    if (site.kind == SITE_VARIABLE || site.kind == SITE_BLOCK)
        g_string_append(body->out, "sub.s64 %twin_address, %twin_address, twin_begin;\n");
    g_string_append_printf(
        body->out,
        "and.b32 twin_word, twin_counted%u, %u; setp.ne.u32 twin_also, twin_word, 0;\n"
        "selp.b32 twin_word, %u, %u, twin_also;\n"
        "{ .param .b64 twin_p0; .param .b64 twin_p1; .param .b64 twin_p2; .param .b64 twin_p3;\n"
        ".param .b32 twin_p4; .param .b32 twin_p5; .param .b32 twin_p6; .param .b64 twin_range;\n"
        "st.param.b64 [twin_p0], %%twin_address; st.param.b64 [twin_p1], %%twin_bytes;\n"
        "st.param.b64 [twin_p2], twin_context; st.param.b64 [twin_p3], twin_tag;\n"
        "st.param.b32 [twin_p4], %u; st.param.b32 [twin_p5], %u;\n"
        "st.param.b32 [twin_p6], twin_word;\n"
        "call (twin_range), icuda_twin_examine,\n"
        "    (twin_p0, twin_p1, twin_p2, twin_p3, twin_p4, twin_p5, twin_p6);\n"
        "ld.param.b64 twin_wide, [twin_range]; }\n"
        "setp.ne.u64 twin_good, twin_wide, 0;\n"
        "@!twin_good or.b32 twin_counted%u, twin_counted%u, %u;\n",
        word, bit, mode | TWIN_COUNTED, mode, site.number, site.line, word, word, bit);
}
