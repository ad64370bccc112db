#include "runtime/instrument/emit.h"

#include "runtime/instrument/own_line.h"
#include "runtime/instrument/support.h"

enum { LINES_IN_A_WORD = 32 };

bool body_is_scout(const Body *body) {
    return !body->shared->sites;
}

BodyStep body_step_of(const Body *body, const PtxInstruction *instruction) {
    const Survey *survey = body->shared->survey;
    CheckedAccess accesses[CHECKED_ACCESSES_MAX];
    BodyStep step = {.count = checked_accesses_of(instruction, accesses)};
    for (int i = 0; i < step.count; i++)
        step.sites[i] = sites_classify(&accesses[i], body->origins,
                                       survey->has_other_shared ? NULL : survey->program.shared);
    return step;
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

void emit_doubt(Body *body, const char *condition) {
    g_string_append_printf(body->out, "%s bra " DOUBT_LABEL ";\n", condition);
}

void emit_skip_unless_guarded(Body *body, const PtxInstruction *instruction, unsigned label) {
    const PtxOperand *guard = instruction->guard;
    if (guard)
        g_string_append_printf(body->out, "@%s%s bra $twin_%u;\n", guard->negated ? "" : "!",
                               guard->name, label);
}

void emit_text(Body *body, size_t begin, size_t end) {
    g_string_append_len(body->out, body->shared->survey->program.module->text + begin,
                        (gssize)(end - begin));
}

void emit_original(Body *body, const PtxInstruction *instruction) {
    emit_text(body, instruction->range.begin, instruction->range.end);
    g_string_append_c(body->out, '\n');
}

void emit_location(Body *body, const PtxInstruction *instruction) {
    GPtrArray *files = body->shared->files;
    const PtxLocation *location =
        own_line_find(body->shared->survey->program.places, instruction->location);
    if (body_is_scout(body) || !location || location == body->location)
        return;
    guint file = files->len;
    if (!g_ptr_array_find_with_equal_func(files, location->file, g_str_equal, &file))
        g_ptr_array_add(files, (char *)location->file);
    g_string_append_printf(body->out, ".loc %u %d 0\n", file + 1, location->line);
    body->location = location;
}

static unsigned mode_of(const Body *body, const CheckSite *site) {
    bool searches = site->kind == SITE_GLOBAL || site->kind == SITE_GENERIC;
    return (unsigned)(MAX(site->access.alignment, 1) - 1) |
           (site->access.kind != CHECK_READ ? TWIN_WRITES : 0) | (searches ? TWIN_SEARCHES : 0) |
           (site->kind == SITE_GENERIC ? TWIN_GENERIC : 0) |
           (body->function->is_entry ? 0 : TWIN_IN_FUNCTION);
}

static void use_counted_word(Body *body, unsigned word) {
    for (guint i = 0; i < body->counted_words->len; i++)
        if (g_array_index(body->counted_words, unsigned, i) == word)
            return;
    g_array_append_val(body->counted_words, word);
}

void emit_examination(Body *body, CheckSite *site) {
    sites_add(body->shared->sites, body->shared->survey->program.places, site);
    unsigned word = site->line / LINES_IN_A_WORD, bit = 1U << site->line % LINES_IN_A_WORD;
    unsigned mode = mode_of(body, site);
    use_counted_word(body, word);
    if (site->kind == SITE_VARIABLE || site->kind == SITE_BLOCK)
        g_string_append(body->out, "sub.s64 %twin_address, %twin_address, twin_begin;\n");
    g_string_append_printf(
        body->out,
        "and.b32 twin_word, twin_counted%u, %u; setp.ne.u32 twin_also, twin_word, 0;\n"
        "selp.b32 twin_word, %u, %u, twin_also;\n"
        "{ .param .b64 twin_p0; .param .b64 twin_p1; .param .b32 twin_p2; .param .b32 twin_p3;\n"
        ".param .b32 twin_p4; .param .b32 twin_verdict;\n"
        "st.param.b64 [twin_p0], %%twin_address; st.param.b64 [twin_p1], %%twin_bytes;\n"
        "st.param.b32 [twin_p2], %u; st.param.b32 [twin_p3], %u;\n"
        "st.param.b32 [twin_p4], twin_word;\n"
        "call (twin_verdict), icuda_twin_examine, (twin_p0, twin_p1, twin_p2, twin_p3, twin_p4);\n"
        "ld.param.b32 twin_word, [twin_verdict]; }\n"
        "setp.ne.u32 twin_good, twin_word, 0;\n"
        "@!twin_good or.b32 twin_counted%u, twin_counted%u, %u;\n",
        word, bit, mode | TWIN_COUNTED, mode, site->number, site->line, word, word, bit);
}
