#include "kernel/magics/journal.h"

#include "kernel/cell/lexer.h"
#include "kernel/magics/state.h"
#include "kernel/notebook/run.h"

static void free_past(void *data) {
    cell_unref(((PastCell *)data)->cell);
    g_free(data);
}

GPtrArray *journal_new(void) {
    return g_ptr_array_new_with_free_func(free_past);
}

static PastCell *add(Notebook *notebook, Cell *cell, Outcome outcome) {
    PastCell *past = g_new(PastCell, 1);
    *past = (PastCell){cell_ref(cell), strings_copy(cell->strings, notebook->label, -1), outcome,
                       notebook->random_key};
    g_ptr_array_add(notebook->magics->journal, past);
    return past;
}

bool journal_run_code(Notebook *notebook, Cell *cell, Span span, Error *err) {
    PastCell *past = add(notebook, cell, OUTCOME_RUNNING);
    bool ok = run_code(notebook, cell, span, err);
    past->outcome = ok ? OUTCOME_FINISHED : OUTCOME_FAILED;
    bool has_run = ok || (err->kind != ERROR_COMPILE && err->kind != ERROR_USAGE);
    FOR_EACH (Item, item, cell->items) {
        GPtrArray *in_force = (GPtrArray *)scope_find(notebook->scope, item_name(item));
        has_run |= item->value || (in_force && g_ptr_array_find(in_force, item, NULL));
    }
    if (!has_run || cell->is_program)
        g_ptr_array_remove(notebook->magics->journal, past);
    return ok;
}

void journal_add_statement(Notebook *notebook, const char *code) {
    if (notebook->run) // The running cell has the magic's line, in its place.
        return;
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    const char *label = add(notebook, cell, OUTCOME_FINISHED)->label;
    cell_add_item(cell, ITEM_STATEMENT, lex_source(cell->strings, label, code));
}

static bool exports(const Item *item) {
    Span span = item_span(item);
    for (const Token *token = span.begin; token < span.end; token++)
        if (token->kind == TOKEN_MAGIC && g_str_has_prefix(token->text, "%export"))
            return true;
    return false;
}

guint journal_items_done(const PastCell *past) {
    const GPtrArray *items = past->cell->items;
    guint done = 0;
    for (guint i = 0; i < items->len; i++) {
        const Item *item = items->pdata[i];
        if (past->outcome == OUTCOME_RUNNING && exports(item))
            return i;
        if (past->outcome != OUTCOME_FAILED || item->value)
            done = i + 1;
    }
    return done;
}
