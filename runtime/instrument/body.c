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

#include "runtime/instrument/quick_test.h"
#include "runtime/instrument/straight_run.h"
#include "runtime/instrument/support.h"
#include "runtime/instrument/thread_ends.h"

// Accesses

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
    unsigned decided = emit_new_label(body);
    quick_test_locate(body->function, &site->access, body->out);
    quick_test_emit(site, body->out);
    if (body_is_scout(body)) {
        emit_doubt(body, "@!twin_good");
        return;
    }
    emit_branch(body, "@twin_good", decided);
    emit_examination(body, site);
    if (!site->access.is_collective)
        emit_branch(body, "@!twin_good", skip);
    emit_label(body, decided);
    if (site->access.is_collective) {
        g_string_append(body->out, "vote.sync.all.pred twin_good, twin_good, 0xffffffff;\n");
        emit_branch(body, "@!twin_good", skip);
    }
}

static void put_access(Body *body, const PtxInstruction *instruction, BodyStep *step) {
    const TwinHooks *hooks = body->shared->hooks;
    const PtxOperand *loaded = body_is_scout(body) ? NULL : step->sites[0].access.loaded;
    unsigned done = emit_new_label(body), skip = loaded ? emit_new_label(body) : done;
    emit_skip_unless_guarded(body, instruction, done);
    for (int i = 0; i < step->count; i++)
        if (!quick_test_is_needless(&step->sites[i]))
            put_check(body, &step->sites[i], skip);
    for (int i = 0; hooks->access && i < step->count; i++) {
        quick_test_locate(body->function, &step->sites[i].access, body->out);
        hooks->access(body->shared->state, &step->sites[i].access, body->out);
    }
    emit_original(body, instruction);
    if (loaded) {
        emit_branch(body, "", done);
        emit_label(body, skip);
        put_zeros(body, loaded);
    }
    emit_label(body, done);
}

// Instructions

static void put_other(Body *body, const PtxInstruction *instruction) {
    if (survey_calls(instruction, "vprintf")) {
        PtxRange name = survey_callee(instruction)->range;
        emit_text(body, instruction->range.begin, name.begin);
        g_string_append(body->out, "icuda_twin_print");
        emit_text(body, name.end, instruction->range.end);
        g_string_append_c(body->out, '\n');
    } else if (!thread_ends_put(body, instruction)) {
        emit_original(body, instruction);
    }
}

static void put_carefully(Body *body, size_t index) {
    const PtxInstruction *instruction = &body->function->instructions[index];
    const TwinHooks *hooks = body->shared->hooks;
    void *state = body->shared->state;
    BodyStep step = body_step_of(body, instruction);
    emit_location(body, instruction);
    thread_ends_before(body, index);
    if (hooks->before)
        hooks->before(state, instruction, body->out);
    if (step.count > 0)
        put_access(body, instruction, &step);
    else if (!hooks->replace || !hooks->replace(state, instruction, body->out))
        put_other(body, instruction);
    if (hooks->after)
        hooks->after(state, instruction, body->out);
}

// Straight runs

static void put_run(Body *body, const StraightRun *run, size_t first, size_t end) {
    unsigned careful = emit_new_label(body), done = emit_new_label(body);
    for (guint i = 0; i < run->groups->len; i++) {
        AccessGroup *group = &g_array_index(run->groups, AccessGroup, i);
        group->site.access.address = &group->address;
        quick_test_locate(body->function, &group->site.access, body->out);
        quick_test_emit(&group->site, body->out);
        g_string_append(body->out, i ? "and.pred twin_all, twin_all, twin_good;\n"
                                     : "mov.pred twin_all, twin_good;\n");
    }
    if (body_is_scout(body))
        emit_doubt(body, "@!twin_all");
    else
        emit_branch(body, "@!twin_all", careful);
    for (size_t i = first; i < end; i++) {
        emit_location(body, &body->function->instructions[i]);
        emit_original(body, &body->function->instructions[i]);
    }
    if (body_is_scout(body))
        return;
    emit_branch(body, "", done);
    emit_label(body, careful);
    for (size_t i = first; i < end; i++)
        put_carefully(body, i);
    emit_label(body, done);
}

// Returns the index of the next instruction to put.
static size_t put_from(Body *body, size_t first) {
    const TwinHooks *hooks = body->shared->hooks;
    if (hooks->access || hooks->before || hooks->after || hooks->replace) {
        put_carefully(body, first);
        return first + 1;
    }
    g_autoptr(GArray) groups = g_array_new(false, false, sizeof(AccessGroup));
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    StraightRun run = {groups, changed, 0};
    size_t end = straight_run_find(body, first, &run);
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
    g_string_append(out, ".reg .pred twin_all; ");
    thread_ends_declare(out);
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
    if (body_is_scout(&body))
        thread_ends_put_doubted(&body);

    g_string_append(out, "{\n");
    put_prologue(&body, out);
    g_string_append_printf(out, "%s}\n", text->str);
}
