// Each access becomes
//
//         quick test; if good goto go;  examine; if good goto go;  load zeros; goto done;
//     go: the access;
//   done:
//
// A straight run in which several accesses share a base register, as in an unrolled loop, gets one
// test for each register and then its original text, with the careful form as the other branch.
// A scout has neither `examine` nor the careful form: a test that fails goes to the function's end.
#include "runtime/instrument/body.h"

#include "runtime/instrument/instructions.h"
#include "runtime/instrument/own_line.h"
#include "runtime/instrument/quick_test.h"
#include "runtime/instrument/support.h"

#define DOUBT_LABEL "$twin_doubt"

enum { TURNS_BETWEEN_LOOKS = 1024, LINES_IN_A_WORD = 32 };

// The accesses of one instruction.
typedef struct {
    int count; // -1 if it is not understood.
    CheckSite sites[CHECKED_ACCESSES_MAX];
} Step;

typedef struct {
    Rewriting *shared;
    const PtxFunction *function;
    char *const *leads;
    Origins *origins;
    GString *out;
    const PtxLocation *location; // Of the last `.loc`.
    // Each of these registers has a bit for each of 32 lines, set once the thread is counted there.
    GArray *counted_words;
} Body;

static bool is_scout(const Body *body) {
    return !body->shared->sites;
}

static void put_doubt(Body *body, const char *condition) {
    g_string_append_printf(body->out, "%s bra " DOUBT_LABEL ";\n", condition);
}

static unsigned new_label(Body *body) {
    return body->shared->label_count++;
}

static void put_label(Body *body, unsigned label) {
    g_string_append_printf(body->out, "$twin_%u:\n", label);
}

static void put_branch(Body *body, const char *condition, unsigned label) {
    g_string_append_printf(body->out, "%s bra $twin_%u;\n", condition, label);
}

static void put_text(Body *body, size_t begin, size_t end) {
    g_string_append_len(body->out, body->shared->survey->program.module->text + begin,
                        (gssize)(end - begin));
}

static void put_original(Body *body, const PtxInstruction *instruction) {
    put_text(body, instruction->range.begin, instruction->range.end);
    g_string_append_c(body->out, '\n');
}

// Only the user's own lines are kept, which is all that a report needs.
static void put_location(Body *body, const PtxInstruction *instruction) {
    GPtrArray *files = body->shared->files;
    const PtxLocation *location =
        own_line_find(body->shared->survey->program.places, instruction->location);
    if (is_scout(body) || !location || location == body->location)
        return;
    guint file = files->len;
    if (!g_ptr_array_find_with_equal_func(files, location->file, g_str_equal, &file))
        g_ptr_array_add(files, (char *)location->file);
    g_string_append_printf(body->out, ".loc %u %d 0\n", file + 1, location->line);
    body->location = location;
}

static void skip_unless_guarded(Body *body, const PtxInstruction *instruction, unsigned label) {
    const PtxOperand *guard = instruction->guard;
    if (guard)
        g_string_append_printf(body->out, "@%s%s bra $twin_%u;\n", guard->negated ? "" : "!",
                               guard->name, label);
}

// Accesses

static Step step_of(const Body *body, const PtxInstruction *instruction) {
    const Survey *survey = body->shared->survey;
    CheckedAccess accesses[CHECKED_ACCESSES_MAX];
    Step step = {.count = checked_accesses_of(instruction, accesses)};
    for (int i = 0; i < step.count; i++)
        step.sites[i] = sites_classify(&accesses[i], body->origins,
                                       survey->has_other_shared ? NULL : survey->program.shared);
    return step;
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

// Sets twin_good.
static void put_examination(Body *body, CheckSite *site) {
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

static void put_zeros(Body *body, const PtxOperand *target) {
    for (size_t i = 0; i < target->item_count; i++)
        put_zeros(body, &target->items[i]);
    if (target->kind != PTX_REGISTER)
        return;
    size_t bytes = ptx_type_bytes(body->function->registers[target->index].type);
    if (bytes == 1)
        g_string_append_printf(body->out, "mov.b32 twin_word, 0; cvt.u8.u32 %s, twin_word;\n",
                               target->name);
    else if (bytes == 16)
        g_string_append_printf(body->out,
                               "mov.b64 twin_wide, 0; mov.b128 %s, {twin_wide, twin_wide};\n",
                               target->name);
    else
        g_string_append_printf(body->out, "mov.b%zu %s, 0;\n", 8 * bytes, target->name);
}

// Goes to `skip` if the access is bad.
static void put_check(Body *body, CheckSite *site, unsigned skip) {
    unsigned decided = new_label(body);
    quick_test_locate(body->function, &site->access, body->out);
    quick_test_emit(site, body->out);
    if (is_scout(body)) {
        put_doubt(body, "@!twin_good");
        return;
    }
    put_branch(body, "@twin_good", decided);
    put_examination(body, site);
    if (!site->access.is_collective)
        put_branch(body, "@!twin_good", skip);
    put_label(body, decided);
    if (site->access.is_collective) {
        g_string_append(body->out, "vote.sync.all.pred twin_good, twin_good, 0xffffffff;\n");
        put_branch(body, "@!twin_good", skip);
    }
}

static void put_access(Body *body, const PtxInstruction *instruction, Step *step) {
    const TwinHooks *hooks = body->shared->hooks;
    const PtxOperand *loaded = is_scout(body) ? NULL : step->sites[0].access.loaded;
    unsigned done = new_label(body), skip = loaded ? new_label(body) : done;
    skip_unless_guarded(body, instruction, done);
    for (int i = 0; i < step->count; i++)
        if (!quick_test_is_needless(&step->sites[i]))
            put_check(body, &step->sites[i], skip);
    for (int i = 0; hooks->access && i < step->count; i++) {
        quick_test_locate(body->function, &step->sites[i].access, body->out);
        hooks->access(body->shared->state, &step->sites[i].access, body->out);
    }
    put_original(body, instruction);
    if (loaded) {
        put_branch(body, "", done);
        put_label(body, skip);
        put_zeros(body, loaded);
    }
    put_label(body, done);
}

// The ends of a thread

static void put_leaving(Body *body) {
    if (body->shared->hooks->leave)
        body->shared->hooks->leave(body->shared->state, body->out);
}

static void put_signals_address(Body *body) {
    g_string_append_printf(body->out, "ld.global.u64 twin_wide, [" TWIN_STATE_SYMBOL "+%zu];\n",
                           offsetof(TwinState, signals));
}

// `signal` is an offset in TwinSignals.
static void put_end(Body *body, size_t signal) {
    put_signals_address(body);
    g_string_append_printf(body->out, "st.volatile.global.u32 [twin_wide+%zu], 1;\n", signal);
    put_leaving(body);
    g_string_append(body->out, "exit;\n");
}

static void put_look_for_stop(Body *body) {
    unsigned go_on = new_label(body);
    g_string_append(body->out,
                    "sub.s32 twin_turns, twin_turns, 1; setp.gt.s32 twin_also, twin_turns, 0;\n");
    put_branch(body, "@twin_also", go_on);
    put_signals_address(body);
    g_string_append_printf(
        body->out,
        "mov.b32 twin_turns, %d; ld.volatile.global.u32 twin_word, [twin_wide];\n"
        "setp.eq.u32 twin_also, twin_word, 0;\n",
        TURNS_BETWEEN_LOOKS);
    put_branch(body, "@twin_also", go_on);
    put_end(body, offsetof(TwinSignals, stopped));
    put_label(body, go_on);
}

static void put_failure(Body *body, SiteKind kind, const PtxInstruction *instruction,
                        Origin origin) {
    CheckSite site = {kind, {.instruction = instruction}, origin, 0, 0};
    unsigned go_on = new_label(body);
    skip_unless_guarded(body, instruction, go_on);
    if (is_scout(body)) {
        put_doubt(body, "");
    } else {
        g_string_append(body->out, "mov.b64 %twin_address, 0; mov.b64 %twin_bytes, 0;\n");
        put_examination(body, &site);
        put_leaving(body);
        g_string_append(body->out, "exit;\n");
    }
    put_label(body, go_on);
}

// Another module's code has no checks, and expects that module's constants.
static void put_callee_test(Body *body, const PtxInstruction *call) {
    const GPtrArray *own = body->shared->survey->pointed_at;
    unsigned go_on = new_label(body);
    skip_unless_guarded(body, call, go_on);
    for (guint i = 0; i < own->len; i++) {
        g_string_append_printf(
            body->out, "mov.u64 twin_wide, %s; setp.eq.u64 twin_also, twin_wide, %s;\n",
            ((const PtxFunction *)own->pdata[i])->name, survey_callee(call)->name);
        put_branch(body, "@twin_also", go_on);
    }
    put_end(body, offsetof(TwinSignals, stopped));
    put_label(body, go_on);
}

// No branch may come between a call and its arguments, so what precedes a call goes before those.
static void put_before_call(Body *body, size_t first) {
    const PtxInstruction *instructions = body->function->instructions;
    if (first > 0 && instruction_passes_argument(&instructions[first - 1]))
        return;
    size_t at = first;
    while (at + 1 < body->function->instruction_count &&
           instruction_passes_argument(&instructions[at]))
        at++;
    const PtxInstruction *call = &instructions[at];
    const PtxOperand *callee = survey_callee(call);
    if (callee && callee->kind == PTX_REGISTER)
        put_callee_test(body, call);
    if (!survey_calls(call, "__assertfail"))
        return;
    bool has_text = at > first && instructions[first].operand_count == 2;
    put_failure(body, SITE_ASSERT, call,
                has_text ? origins_of(body->origins, &instructions[first].operands[1])
                         : (Origin){0});
}

static bool jumps_back(const PtxOperand *operands, size_t count, size_t from) {
    for (size_t i = 0; i < count; i++)
        if ((operands[i].kind == PTX_LABEL && (size_t)operands[i].index <= from) ||
            jumps_back(operands[i].items, operands[i].item_count, from))
            return true;
    return false;
}

static bool ends_thread(const Body *body, const PtxInstruction *instruction) {
    return instruction_is(instruction, "exit") ||
           (instruction_is(instruction, "ret") && body->function->is_entry);
}

static void put_other(Body *body, const PtxInstruction *instruction) {
    if (ends_thread(body, instruction) && body->shared->hooks->leave) {
        unsigned go_on = new_label(body);
        skip_unless_guarded(body, instruction, go_on);
        put_leaving(body);
        put_label(body, go_on);
    }
    if (instruction_is(instruction, "trap")) {
        put_failure(body, SITE_TRAP, instruction, (Origin){0});
    } else if (survey_calls(instruction, "vprintf")) {
        PtxRange name = survey_callee(instruction)->range;
        put_text(body, instruction->range.begin, name.begin);
        g_string_append(body->out, "icuda_twin_print");
        put_text(body, name.end, instruction->range.end);
        g_string_append_c(body->out, '\n');
    } else {
        put_original(body, instruction);
    }
}

static void put_carefully(Body *body, size_t index) {
    const PtxInstruction *instruction = &body->function->instructions[index];
    const TwinHooks *hooks = body->shared->hooks;
    void *state = body->shared->state;
    Step step = step_of(body, instruction);
    put_location(body, instruction);
    put_before_call(body, index);
    if (instruction_is(instruction, "nanosleep")) // A slow loop must look after fewer turns.
        g_string_append_printf(body->out, "sub.s32 twin_turns, twin_turns, %d;\n",
                               TURNS_BETWEEN_LOOKS / 16);
    if (jumps_back(instruction->operands, instruction->operand_count, index))
        put_look_for_stop(body);
    if (hooks->before)
        hooks->before(state, instruction, body->out);
    if (step.count > 0)
        put_access(body, instruction, &step);
    else if (!hooks->replace || !hooks->replace(state, instruction, body->out))
        put_other(body, instruction);
    if (hooks->after)
        hooks->after(state, instruction, body->out);
}

// Runs

// Accesses that one test covers. `site` is the first, widened to the span of them all.
typedef struct {
    CheckSite site;
    PtxOperand address;
} Group;

typedef struct {
    GArray *groups;
    GHashTable *changed; // The indices of the registers that it has set so far.
    size_t access_count;
} Run;

static bool is_near(int64_t offset) {
    return offset >= INT32_MIN && offset <= INT32_MAX;
}

static bool widen(Group *group, const CheckSite *site) {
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

static bool add_access(Run *run, const CheckSite *site) {
    const CheckedAccess *access = &site->access;
    const PtxOperand *base = access->address->items;
    if (quick_test_is_needless(site))
        return true;
    if (access->instruction->guard || base->kind != PTX_REGISTER ||
        g_hash_table_contains(run->changed, GINT_TO_POINTER(base->index)))
        return false;
    run->access_count++;
    for (guint i = 0; i < run->groups->len; i++)
        if (widen(&g_array_index(run->groups, Group, i), site))
            return true;
    Group group = {*site, *access->address};
    g_array_append_val(run->groups, group);
    return true;
}

static void note_changed(Run *run, const PtxOperand *target) {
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

// Returns the end of the run that starts with the access at `first`.
static size_t find_run(const Body *body, size_t first, Run *run) {
    size_t end = first;
    for (size_t i = first; i < body->function->instruction_count; i++) {
        const PtxInstruction *instruction = &body->function->instructions[i];
        if ((i > first && *body->leads[i]) || !may_be_in_run(instruction))
            break;
        Step step = step_of(body, instruction);
        if (step.count < 0 || (step.count ? !add_access(run, step.sites) : i == first))
            break;
        if (step.count)
            end = i + 1;
        if (origins_target(instruction))
            note_changed(run, origins_target(instruction));
    }
    return end;
}

static void put_run(Body *body, const Run *run, size_t first, size_t end) {
    unsigned careful = new_label(body), done = new_label(body);
    for (guint i = 0; i < run->groups->len; i++) {
        Group *group = &g_array_index(run->groups, Group, i);
        group->site.access.address = &group->address;
        quick_test_locate(body->function, &group->site.access, body->out);
        quick_test_emit(&group->site, body->out);
        g_string_append(body->out, i ? "and.pred twin_all, twin_all, twin_good;\n"
                                     : "mov.pred twin_all, twin_good;\n");
    }
    if (is_scout(body))
        put_doubt(body, "@!twin_all");
    else
        put_branch(body, "@!twin_all", careful);
    for (size_t i = first; i < end; i++) {
        put_location(body, &body->function->instructions[i]);
        put_original(body, &body->function->instructions[i]);
    }
    if (is_scout(body))
        return;
    put_branch(body, "", done);
    put_label(body, careful);
    for (size_t i = first; i < end; i++)
        put_carefully(body, i);
    put_label(body, done);
}

// Returns the index of the next instruction to put.
static size_t put_from(Body *body, size_t first) {
    const TwinHooks *hooks = body->shared->hooks;
    if (hooks->access || hooks->before || hooks->after || hooks->replace) {
        put_carefully(body, first);
        return first + 1;
    }
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(Group));
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    Run run = {groups, changed, 0};
    size_t end = find_run(body, first, &run);
    end = MAX(end, first + 1);
    if (run.access_count > groups->len)
        put_run(body, &run, first, end);
    else
        for (size_t i = first; i < end; i++)
            put_carefully(body, i);
    return end;
}

static void put_prologue(const Body *body, GString *out) {
    quick_test_declare(out);
    support_find_shared(body->shared->survey, out);
    g_string_append_printf(out,
                           ".reg .pred twin_all; .reg .b32 twin_turns; mov.b32 twin_turns, %d;\n",
                           TURNS_BETWEEN_LOOKS);
    for (guint i = 0; i < body->counted_words->len; i++) {
        unsigned word = g_array_index(body->counted_words, unsigned, i);
        g_string_append_printf(out, ".reg .b32 twin_counted%u; mov.b32 twin_counted%u, 0;\n", word,
                               word);
    }
}

void body_rewrite(Rewriting *rewriting, const PtxFunction *function, char *const *leads,
                  GString *out) {
    g_autoptr(Origins) origins = origins_trace(function);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) counted_words = g_array_new(false, false, sizeof(unsigned));
    Body body = {rewriting, function, leads, origins, text, NULL, counted_words};
    if (rewriting->hooks->enter)
        rewriting->hooks->enter(rewriting->state, function, text);
    for (size_t i = 0; i < function->instruction_count; i = put_from(&body, i))
        g_string_append(text, leads[i]);
    g_string_append(text, leads[function->instruction_count]);
    if (is_scout(&body)) {
        g_string_append(text, "ret;\n" DOUBT_LABEL ":\n");
        put_end(&body, offsetof(TwinSignals, doubted));
    }

    g_string_append(out, "{\n");
    put_prologue(&body, out);
    g_string_append_printf(out, "%s}\n", text->str);
}
