// The journal is read forwards to learn what each step meant when it ran, then backwards to drop
// the runs that a later one has superseded.
#include "kernel/magics/export/export_plan.h"

#include "kernel/source/cell/redefinition.h"

typedef struct {
    Item *item;
    GPtrArray *variables;   // The declarations of those that it reached, and its own.
    GPtrArray *definitions; // Those that it reached.
    GPtrArray *edited;      // Those of them that have changed since.
    bool is_broken;         // One of those has gone, or takes other parameters.
} Step;

typedef struct {
    const PastCell *past;
    GPtrArray *steps;
    char *text;
} Pass;

typedef struct {
    GHashTable *needed;  // Declarations of variables that last, or that a later step uses.
    GHashTable *texts;   // Of later cells.
    GHashTable *reached; // Names of the definitions that later, up-to-date steps reach.
    ExportPlan *plan;
} Chooser;

static void add_new(GPtrArray *items, const GPtrArray *more) {
    FOR_EACH (Item, item, more)
        if (!g_ptr_array_find(items, item, NULL))
            g_ptr_array_add(items, item);
}

GPtrArray *export_plan_named_by(const Scope *scope, const Item *item) {
    GPtrArray *named = g_ptr_array_new();
    for (Side side = SIDE_HOST; side <= SIDE_DEVICE; side++) {
        g_autoptr(Uses) uses = uses_find(scope, item, item_span(item), side);
        add_new(named, uses->macros);
        FOR_EACH (const char, name, uses->mentions->names) {
            if (uses_refer_to(uses, name))
                add_new(named, scope_find(scope, name));
        }
    }
    return named;
}

static char *text_of(const Item *item) {
    Span span = item_span(item);

    GString *text = g_string_new(NULL);
    for (const Token *token = span.begin; token < span.end; token++)
        g_string_append_printf(text, "%s ", token->text);
    return g_string_free(text, FALSE);
}

static int count_parameters(const Item *function) {
    const Token *opener = function->declaration.first.parameters;
    Span rest = opener ? span_inside(opener) : (Span){0};
    int count = 0;
    for (Declaration parameter; opener && declaration_next_parameter(&rest, &parameter);)
        count++;
    return count;
}

static void compare_with_now(Step *step, Item *then, const Scope *now) {
    g_autofree char *old_text = text_of(then);
    bool fits = false;
    const GPtrArray *namesakes = scope_find(now, item_name(then));
    FOR_EACH (const Item, item, namesakes) {
        g_autofree char *text = text_of(item);
        if (item == then || (then->kind != ITEM_DEVICE_VARIABLE && g_str_equal(text, old_text)))
            return;
        fits |= (item->kind == ITEM_FUNCTION) == (then->kind == ITEM_FUNCTION) &&
                count_parameters(item) == count_parameters(then);
    }
    // A macro that its own cell has ended is still there for that cell.
    if (then->is_prototype || (then->kind == ITEM_MACRO && !fits && then->cell == step->item->cell))
        return;
    g_ptr_array_add(step->edited, then);
    step->is_broken |= !fits;
}

static Step *make_step(Item *item, const Scope *then, const Scope *now) {
    Step *step = g_new(Step, 1);
    *step = (Step){item, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), false};
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_ptr_array_add(reached, item);
    for (guint i = 0; i < reached->len; i++) {
        Item *next = reached->pdata[i];
        if (next->kind == ITEM_VARIABLE)
            g_ptr_array_add(step->variables, next);
        else if (i > 0 && next->kind != ITEM_UNDEF && item_lasts(next))
            compare_with_now(step, next, now);
        if (i > 0 && next->kind == ITEM_VARIABLE)
            continue;
        g_autoptr(GPtrArray) named = export_plan_named_by(then, next);
        add_new(reached, named);
        if (next->kind == ITEM_TYPE)
            add_new(reached, scope_owned_by(then, item_name(next)));
        if (i > 0)
            g_ptr_array_add(step->definitions, next);
    }
    return step;
}

static void free_step(void *data) {
    Step *step = data;
    g_ptr_array_unref(step->variables);
    g_ptr_array_unref(step->definitions);
    g_ptr_array_unref(step->edited);
    g_free(step);
}

static void free_pass(void *data) {
    Pass *pass = data;
    g_ptr_array_unref(pass->steps);
    g_free(pass->text);
    g_free(pass);
}

// Also brings `then` up to the end of the cell.
static Pass *replay(const PastCell *past, Scope *then, const Scope *now) {
    const GPtrArray *items = past->cell->items;
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (Item, item, items) {
        g_autofree char *own = text_of(item);
        g_string_append(text, own);
        if (item->names->len > 0 && item->kind != ITEM_VARIABLE)
            redefinition_apply(then, item, NULL);
    }
    Pass *pass = g_new(Pass, 1);
    *pass = (Pass){past, g_ptr_array_new_with_free_func(free_step),
                   g_string_free(g_steal_pointer(&text), FALSE)};
    for (guint i = 0, done = journal_items_done(past); i < done; i++) {
        Item *item = items->pdata[i];
        if (item_is_step(item))
            g_ptr_array_add(pass->steps, make_step(item, then, now));
        if (item->kind == ITEM_VARIABLE)
            redefinition_apply(then, item, NULL);
    }
    return pass;
}

static bool touches_needed(const Chooser *chooser, const Step *step) {
    FOR_EACH (Item, variable, step->variables)
        if (g_hash_table_contains(chooser->needed, variable))
            return true;
    FOR_EACH (Item, item, step->definitions)
        if (item->kind == ITEM_DEVICE_VARIABLE && g_hash_table_contains(chooser->needed, item))
            return true;
    return false;
}

// Whether the user has edited what the step reached, and gone on to use the new version.
static bool is_superseded(const Chooser *chooser, const Step *step) {
    FOR_EACH (const Item, item, step->edited)
        if (item->kind == ITEM_DEVICE_VARIABLE ||
            (item->kind == ITEM_FUNCTION &&
             g_hash_table_contains(chooser->reached, item_name(item))))
            return true;
    return step->is_broken;
}

static void add_caveat(const Chooser *chooser, const Step *step, const char *outcome) {
    g_autofree char *place = item_place(step->item);
    g_ptr_array_insert(chooser->plan->caveats, 0,
                       g_strdup_printf("%s ran before %s was changed, and %s.", place,
                                       item_name(step->edited->pdata[0]), outcome));
}

static void keep(Chooser *chooser, const Step *step) {
    g_ptr_array_insert(chooser->plan->steps, 0, step->item);
    FOR_EACH (Item, variable, step->variables)
        g_hash_table_add(chooser->needed, variable);
    if (step->edited->len > 0) {
        add_caveat(chooser, step, "gets the new one");
        return;
    }
    FOR_EACH (const Item, item, step->definitions)
        g_hash_table_add(chooser->reached, (void *)item_name(item));
}

static bool choose_steps(Chooser *chooser, const Pass *pass, bool was_run_again, Error *err) {
    bool declares = false;
    guint end = pass->steps->len; // What follows a superseded statement looks at its results.
    for (guint i = end; i > 0; i--) {
        const Step *step = pass->steps->pdata[i - 1];
        declares |=
            step->item->kind == ITEM_VARIABLE && g_hash_table_contains(chooser->needed, step->item);
        if (!declares && (is_superseded(chooser, step) || (was_run_again && step->edited->len > 0)))
            end = i - 1;
    }
    for (guint i = pass->steps->len; i > 0; i--) {
        const Step *step = pass->steps->pdata[i - 1];
        bool is_variable = step->item->kind == ITEM_VARIABLE;
        if (i <= end && is_variable && step->is_broken)
            return error_set(err, ERROR_USAGE,
                             "%%export: %s was initialised with a definition that has gone. Run "
                             "its cell again, or %%forget it\n  %s:%d",
                             item_name(step->item), item_label(step->item),
                             item_span(step->item).begin->line);
        if (i <= end && (is_variable || !is_superseded(chooser, step)))
            keep(chooser, step);
        else if (step->edited->len > 0 && touches_needed(chooser, step))
            add_caveat(chooser, step, "is left out");
    }
    return true;
}

static void note_failure(const Chooser *chooser, const PastCell *past) {
    guint unknown = 0;
    for (guint i = journal_items_done(past); i < past->cell->items->len; i++)
        unknown += ((Item *)past->cell->items->pdata[i])->kind == ITEM_STATEMENT;
    if (past->outcome == OUTCOME_FAILED && unknown > 0)
        g_ptr_array_insert(chooser->plan->caveats, 0,
                           g_strdup_printf("%s failed, and its statements after the last variable "
                                           "that it declared are left out.",
                                           past->label));
}

static bool choose(Chooser *chooser, const Pass *pass, Error *err) {
    bool matters = false, is_stale = false, declares = false;
    FOR_EACH (const Step, step, pass->steps) {
        matters |= touches_needed(chooser, step);
        is_stale |= step->edited->len > 0;
        declares |= step->item->kind == ITEM_VARIABLE;
    }
    bool was_run_again = !g_hash_table_add(chooser->texts, pass->text);

    if (!was_run_again)
        note_failure(chooser, pass->past);
    if (!matters && (is_stale || (was_run_again && declares)))
        return true;
    return choose_steps(chooser, pass, was_run_again, err);
}

bool export_plan_make(Journal *journal, const Scope *now, ExportPlan *plan, Error *err) {
    *plan = (ExportPlan){journal_cells(journal), g_ptr_array_new(),
                         g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(Scope) then = scope_new(NULL);
    g_autoptr(GPtrArray) passes = g_ptr_array_new_with_free_func(free_pass);
    FOR_EACH (const PastCell, past, plan->cells)
        g_ptr_array_add(passes, replay(past, then, now));

    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) reached = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) current = scope_items(now);
    FOR_EACH (Item, item, current)
        g_hash_table_add(needed, item);
    Chooser chooser = {needed, texts, reached, plan};
    for (guint i = passes->len; i > 0; i--)
        if (!choose(&chooser, passes->pdata[i - 1], err))
            return false;
    return true;
}

void export_plan_clear(ExportPlan *plan) {
    g_clear_pointer(&plan->steps, g_ptr_array_unref);
    g_clear_pointer(&plan->caveats, g_ptr_array_unref);
}
