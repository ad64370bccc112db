#include "runtime/cpu/native/plan.h"

#include "runtime/cpu/interpreter/transfer.h"
#include "runtime/cpu/native/prelude.h"

// Beyond these, it is quicker to keep a value than to compute it again.
enum { MOST_UNIFORM_COST = 6, MOST_VARYING_COST = 3 };

static void *index_meanings(void *unused) {
    (void)unused;
    GHashTable *index = g_hash_table_new(NULL, NULL);
    for (const Meaning *const *meaning = meanings_begin; meaning != meanings_end; meaning++) {
        if (!prelude_serves((*meaning)->expression))
            continue;
        g_hash_table_insert(index, (void *)(uintptr_t)(*meaning)->handler, (void *)*meaning);
        g_hash_table_insert(index, (void *)(uintptr_t)(*meaning)->handler_in_code(),
                            (void *)*meaning);
    }
    return index;
}

// Lanes' local memories lie far apart, and a load that polls is the scheduler's concern.
static const Meaning *meaning_of(const Op *op) {
    static GOnce once = G_ONCE_INIT;
    const Meaning *meaning =
        g_hash_table_lookup(g_once(&once, index_meanings, NULL), (void *)(uintptr_t)op->run);
    if (!meaning || op->guard || op->role != OP_PLAIN)
        return NULL;
    if (meaning->kind == MEANS_VALUE)
        return meaning;
    Transfer transfer = {op->mode};
    return transfer.polls || transfer.space == PTX_LOCAL ? NULL : meaning;
}

static bool is_word_character(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

static bool names(const char *expression, char letter) {
    for (const char *at = strchr(expression, letter); at; at = strchr(at + 1, letter))
        if ((at == expression || !is_word_character(at[-1])) && !is_word_character(at[1]))
            return true;
    return false;
}

static Step describe(const Op *op) {
    const Meaning *meaning = meaning_of(op);
    if (meaning->kind == MEANS_LOAD)
        return (Step){meaning, op->slots[0], .sources = {op->slots[BASE_SLOT]}};
    if (meaning->kind == MEANS_STORE)
        return (Step){meaning, .sources = {op->slots[BASE_SLOT], op->slots[0]}};
    Step step = {meaning, .target = op->slots[0]};
    // A source that an Op lacks, as the second of `not`, makes no difference, so the first will do.
    for (int i = 0; i < SOURCES; i++)
        if (names(meaning->expression, (char)('a' + i)))
            step.sources[i] = op->slots[op->slots[1 + i] ? 1 + i : 1];
    return step;
}

// The Ops of an instruction pass temporaries to each other, so all of them are native or none.
static void choose_steps(Plan *plan, const Program *program) {
    g_autoptr(GHashTable) interpreted = g_hash_table_new(NULL, NULL);
    for (uint32_t place = 0; place < plan->count; place++)
        if (plan->ops[place].run && !meaning_of(&plan->ops[place]))
            g_hash_table_add(interpreted, (void *)plan->ops[place].source);
    for (uint32_t place = 0; place < plan->count; place++)
        if (plan->ops[place].run && !g_hash_table_contains(interpreted, plan->ops[place].source))
            plan->steps[place] = describe(&plan->ops[place]);
    for (guint i = 0; i < program->mentions->len; i++) {
        const Mention *mention = &g_array_index(program->mentions, Mention, i);
        Register *named = plan_register(plan, mention->slot);
        if (g_hash_table_contains(interpreted, mention->instruction))
            named->is_interpreted = named->is_kept = true;
    }
}

// Whether the Op at `place` can be in the run of the one before.
static bool goes_on(const Plan *plan, uint32_t place) {
    const Op *op = &plan->ops[place], *before = op - 1;
    if (plan->steps[place - 1].meaning)
        return !op->run || plan->steps[place].meaning;
    return before->run && before->role < OP_TURNING && op->run && op->role == OP_PLAIN &&
           !plan->steps[place].meaning;
}

static void find_runs(Plan *plan) {
    Step *steps = plan->steps;
    for (uint32_t place = 0; place < plan->count; place++)
        if (!plan->ops[place].run)
            steps[plan->ops[place].offset].is_target = true;
    for (uint32_t place = 0; place < plan->count; place++)
        steps[place].starts_run = place == 0 || steps[place].is_target || !goes_on(plan, place);
    for (uint32_t place = 0; place < plan->count; place++) {
        uint32_t end = place + 1;
        while (!plan->ops[place].run && steps[end].meaning && !steps[end].is_target)
            end++;
        steps[place].skips_run =
            end > place + 1 && plan->ops[place].guard && plan->ops[place].offset == end;
    }
}

static void note_presets(Plan *plan, const GArray *presets) {
    for (guint i = 0; i < presets->len; i++) {
        const Preset *preset = &g_array_index(presets, Preset, i);
        Register *held = plan_register(plan, preset->slot);
        held->preset = preset;
        held->is_fixed = true;
        held->is_uniform = !preset->special || !specials_differ_by_lane(preset->special);
    }
}

static void find_fixed_registers(Plan *plan) {
    for (uint32_t place = 0; place < plan->count; place++) {
        plan_register(plan, plan->steps[place].target)->writers++;
        plan_register(plan, plan->steps[place].target)->writer = place;
    }
    for (const Step *step = plan->steps; step < plan->steps + plan->count; step++) {
        Register *target = plan_register(plan, step->target);
        if (!step->meaning || step->meaning->kind != MEANS_VALUE || target->writers != 1 ||
            target->is_interpreted)
            continue;
        bool is_fixed = true, is_uniform = true;
        unsigned cost = 0;
        for (int i = 0; i < SOURCES; i++) {
            const Register *source = plan_register(plan, step->sources[i]);
            is_fixed &= !step->sources[i] || source->is_fixed;
            is_uniform &= !step->sources[i] || source->is_uniform;
            cost += source->cost;
        }
        target->cost = cost + 1;
        target->is_fixed =
            is_fixed && target->cost <= (is_uniform ? MOST_UNIFORM_COST : MOST_VARYING_COST);
        target->is_uniform = target->is_fixed && is_uniform;
    }
}

// Those that some run reads before it has written them.
static void find_kept_registers(Plan *plan) {
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    for (uint32_t place = 0; place < plan->count; place++) {
        const Step *step = &plan->steps[place];
        if (step->starts_run)
            g_hash_table_remove_all(written);
        for (int i = 0; i <= SOURCES; i++) {
            Slot slot = i < SOURCES ? step->sources[i] : plan->ops[place].guard;
            Register *source = plan_register(plan, slot);
            source->is_kept |=
                !source->is_fixed && !g_hash_table_contains(written, GUINT_TO_POINTER(slot));
        }
        g_hash_table_add(written, GUINT_TO_POINTER(step->target));
    }
}

Plan plan_make(const Program *program) {
    Plan plan = {(const Op *)(const void *)program->ops->data, program->ops->len,
                 g_new0(Step, program->ops->len + 1),
                 g_new0(Register, program->register_bytes / sizeof(Mask))};
    choose_steps(&plan, program);
    find_runs(&plan);
    note_presets(&plan, program->presets);
    note_presets(&plan, program->block_presets);
    find_fixed_registers(&plan);
    find_kept_registers(&plan);
    return plan;
}

void plan_clear(Plan *plan) {
    g_free(plan->steps);
    g_free(plan->registers);
}
