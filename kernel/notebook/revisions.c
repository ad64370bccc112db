#include "kernel/notebook/revisions.h"

#include <string.h>
#include <unistd.h>

#include "kernel/notebook/values.h"
#include "kernel/source/cell/premises.h"
#include "kernel/source/cell/redefinition.h"
#include "runtime/shared/json.h"

// Every reading of a cell has its serial, so an item of any of them is known by that.
typedef struct {
    Cell *watched;
    Cell *reading;
    bool has_failed; // The reading is then a copy of the last, whose definitions are all lost.
} Revision;

static void revision_free(void *data) {
    Revision *revision = data;
    cell_unref(revision->watched);
    cell_unref(revision->reading);
    g_free(revision);
}

// Watching

static bool has_lasting_item(const Cell *cell) {
    FOR_EACH (const Item, item, cell->items)
        if (item_lasts(item))
            return true;
    return false;
}

// One that defined nothing may yet do so, until it is run again.
static bool is_superseded(const Scope *scope, const Cell *cell, const Cell *newest) {
    g_autoptr(GPtrArray) in_force = scope_items_of(scope, cell);
    bool is_run_again =
        (cell->id && g_strcmp0(cell->id, newest->id) == 0) ||
        (newest->source && spans_are_alike(tokens_span(cell->source), tokens_span(newest->source)));
    return in_force->len == 0 && (is_run_again || has_lasting_item(cell));
}

void revisions_watch(Notebook *notebook, Cell *cell) {
    for (guint i = notebook->watched->len; i > 0; i--)
        if (is_superseded(notebook->scope, notebook->watched->pdata[i - 1], cell))
            g_ptr_array_remove_index(notebook->watched, i - 1);
    if (cell->premises)
        g_ptr_array_add(notebook->watched, cell_ref(cell));
}

bool revisions_are_due(const Notebook *notebook, const ReaderTools *tools) {
    FOR_EACH (const Cell, cell, notebook->watched)
        if (!premises_hold(cell, notebook->scope, tools->flags))
            return true;
    return false;
}

bool revisions_depend_on(const Notebook *notebook, const char *macro) {
    FOR_EACH (const Cell, cell, notebook->watched)
        if (premises_name(cell, macro))
            return true;
    return false;
}

// Applying

// Whether the user has since replaced it, or has had its earlier reading's namesake forgotten.
static bool is_overruled(const Scope *scope, const Revision *revision, const Item *item) {
    bool has_namesake = false;
    const GPtrArray *namesakes = scope_find(scope, item_name(item));
    FOR_EACH (const Item, other, namesakes) {
        if (other->cell->serial > item->cell->serial && redefinition_replaces(scope, other, item))
            return true;
        has_namesake = true;
    }
    if (has_namesake)
        return false;
    FOR_EACH (const Item, old, revision->watched->items)
        if (old->kind == item->kind && g_str_equal(item_name(old), item_name(item)))
            return true;
    return false;
}

static Item *find_alike(const GPtrArray *items, const Item *item) {
    FOR_EACH (Item, old, items)
        if (old->kind == item->kind && g_str_equal(old->enclosure.path, item->enclosure.path) &&
            spans_are_alike(item_span(old), item_span(item)))
            return old;
    return NULL;
}

// Returns the variables that give way. Their cells must be held meanwhile.
static GPtrArray *apply(Scope *scope, const Revision *revision, GPtrArray *stale) {
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    FOR_EACH (Item, item, revision->reading->items) {
        Item *kept = item_has_storage(item) ? find_alike(stale, item) : NULL;
        if (kept)
            g_ptr_array_remove(stale, kept);
        else if (item_lasts(item) && !is_overruled(scope, revision, item))
            g_ptr_array_add(fresh, item);
    }
    FOR_EACH (Item, item, fresh)
        redefinition_apply(scope, item, NULL);
    GPtrArray *dropped = g_ptr_array_new();
    FOR_EACH (Item, old, stale) {
        if (old->cell != revision->reading && scope_has(scope, old))
            scope_remove(scope, old);
        if (values_has(old))
            g_ptr_array_add(dropped, old);
    }
    return dropped;
}

// Reading

static void lose_all(Cell *cell, bool are_variables, const char *reason) {
    FOR_EACH (Item, item, cell->items)
        if (item_has_storage(item) == are_variables)
            item->lost =
                are_variables ? g_strdup(reason) : (char *)strings_copy(cell->strings, reason, -1);
}

// Its headers are where they were when it ran.
static bool read_in_its_folder(Cell *reading, Cell *watched, const Scope *scope,
                               const ReaderTools *tools, Error *err) {
    g_autofree char *here = g_get_current_dir();
    bool has_moved = chdir(json_get_string(watched->premises, "folder")) == 0;
    bool ok = reader_read_again(reading, watched, scope, tools, err);
    if (has_moved && chdir(here) != 0)
        g_warning("cannot return to %s", here);
    return ok;
}

static Revision *revise(Notebook *notebook, Cell *watched, const Scope *scope,
                        const ReaderTools *tools, Error *err) {
    const char *label = tokens_span(watched->source).begin->label;
    Revision revision = {cell_ref(watched), cell_new(watched->serial), false};
    Error failure = {0};
    revision.has_failed = !read_in_its_folder(revision.reading, watched, scope, tools, &failure);
    json_object_update(notebook->sources, revision.reading->headers);
    g_autofree char *reason = NULL;
    if (revision.has_failed) {
        cell_unref(revision.reading);
        revision.reading = cell_repeat(watched, label, watched->serial, label);
        reason = g_strdup_printf("%s can no longer be read: %s", label, failure.message);
    } else {
        reason =
            g_strdup_printf("a macro or a header has changed its declaration; run %s again", label);
    }
    lose_all(revision.reading, !revision.has_failed, reason);
    if (failure.kind == ERROR_INTERRUPT)
        error_move(err, &failure);
    error_clear(&failure);
    return g_memdup2(&revision, sizeof revision);
}

GPtrArray *revisions_make(Notebook *notebook, Scope *staged, const ReaderTools *tools, Error *err) {
    g_autoptr(GPtrArray) revisions = g_ptr_array_new_with_free_func(revision_free);
    FOR_EACH (Cell, watched, notebook->watched) {
        if (premises_hold(watched, staged, tools->flags))
            continue;
        Revision *revision = revise(notebook, watched, staged, tools, err);
        g_ptr_array_add(revisions, revision);
        if (err->kind)
            return NULL;
        g_autoptr(GPtrArray) stale = scope_items_of(staged, watched);
        g_ptr_array_unref(apply(staged, revision, stale));
    }
    return g_steal_pointer(&revisions);
}

static void release_cell(void *item) {
    cell_unref(((Item *)item)->cell);
}

void revisions_commit(const Request *request, const GPtrArray *revisions, GPtrArray *dropped) {
    Notebook *notebook = request->notebook;
    FOR_EACH (const Revision, revision, revisions) {
        g_autoptr(GPtrArray) stale = scope_items_of(notebook->scope, revision->watched);
        g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(release_cell);
        FOR_EACH (Item, item, stale)
            g_ptr_array_add(held, (cell_ref(item->cell), item));
        g_autoptr(GPtrArray) variables = apply(notebook->scope, revision, stale);
        FOR_EACH (const Item, variable, variables) {
            char *name = item_full_name(variable);
            g_ptr_array_add(dropped, name);
            frontend_printf(&request->frontend, STREAM_STDERR,
                            "%s is dropped, because its declaration has changed.\n", name);
        }
        guint index;
        if (revision->has_failed)
            premises_withdraw(revision->watched);
        if (revision->has_failed || !g_ptr_array_find(notebook->watched, revision->watched, &index))
            continue;
        cell_unref(notebook->watched->pdata[index]);
        notebook->watched->pdata[index] = cell_ref(revision->reading);
        if (!revision->reading->premises)
            g_ptr_array_remove_index(notebook->watched, index);
    }
}
