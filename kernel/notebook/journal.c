#include "kernel/notebook/journal.h"

#include "kernel/notebook/run.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

// A cell may be run thousands of times. Of the runs that were read alike, the first and the last
// keep their items, and those between are folded: they get them back when the journal is read.
typedef struct Entry {
    PastCell past; // Without a cell while it is folded.
    unsigned serial;
    const struct Entry *first; // Of the runs like it, if that is another.
} Entry;

struct Journal {
    GPtrArray *entries;
    GHashTable *last_runs; // From a reading's digest to an entry.
    bool has_folded;
};

static void free_entry(void *data) {
    Entry *entry = data;
    g_clear_pointer(&entry->past.cell, cell_unref);
    g_free(entry->past.label);
    g_free(entry);
}

Journal *journal_new(void) {
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){g_ptr_array_new_with_free_func(free_entry),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), false};
    return journal;
}

void journal_free(Journal *journal) {
    g_hash_table_unref(journal->last_runs);
    g_ptr_array_unref(journal->entries);
    g_free(journal);
}

void journal_clear(Journal *journal) {
    g_hash_table_remove_all(journal->last_runs);
    g_ptr_array_set_size(journal->entries, 0);
}

const GPtrArray *journal_cells(Journal *journal) {
    const GPtrArray *entries = journal->has_folded ? journal->entries : NULL;
    FOR_EACH (Entry, entry, entries)
        if (!entry->past.cell)
            entry->past.cell = cell_repeat(entry->first->past.cell, entry->first->past.label,
                                           entry->serial, entry->past.label);
    journal->has_folded = false;
    return journal->entries;
}

static Entry *add(const Request *request, Cell *cell, Outcome outcome) {
    Entry *entry = g_new(Entry, 1);
    *entry =
        (Entry){{cell_ref(cell), g_strdup(request->label), outcome, request->notebook->random_key},
                cell->serial,
                NULL};
    g_ptr_array_add(request->notebook->journal->entries, entry);
    return entry;
}

static void digest_text(GChecksum *sum, const char *text) {
    g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void digest_item(GChecksum *sum, const Item *item) {
    const unsigned traits[] = {item->kind,        item->sides,      item->is_prototype,
                               item->tokens->len, item->names->len, item->value != NULL};
    g_checksum_update(sum, (const guchar *)traits, sizeof traits);
    digest_text(sum, item->enclosure.opening);
    digest_text(sum, item_type(item));
    FOR_EACH (const char, name, item->names)
        digest_text(sum, name);
    Span span = item_span(item);
    for (const Token *token = span.begin; token < span.end; token++)
        digest_text(sum, token->text);
}

// The same text may be read in another way after a macro, a type or a header has changed.
static char *digest_reading(const Notebook *notebook, const PastCell *past) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    digest_text(sum, json_get_string(notebook->sources, past->label));
    const char *label;
    json_t *header;
    json_object_foreach (past->cell->headers, label, header)
        digest_text(sum, json_string_value(header));
    FOR_EACH (const Item, item, past->cell->items)
        digest_item(sum, item);
    return g_strdup(g_checksum_get_string(sum));
}

static bool has_item_in_force(const Scope *scope, const Cell *cell) {
    FOR_EACH (Item, item, cell->items)
        if (scope_has(scope, item))
            return true;
    return false;
}

static bool has_values(const Cell *cell) {
    FOR_EACH (const Item, item, cell->items)
        if (item->value)
            return true;
    return false;
}

static void fold_predecessor(Journal *journal, Notebook *notebook, Entry *entry) {
    char *digest = digest_reading(notebook, &entry->past);
    Entry *last = g_hash_table_lookup(journal->last_runs, digest);
    g_hash_table_replace(journal->last_runs, digest, entry);
    if (last)
        entry->first = last->first ? last->first : last;
    if (last && last->first && !last->past.cell->loads &&
        !has_item_in_force(notebook->scope, last->past.cell)) {
        g_clear_pointer(&last->past.cell, cell_unref);
        journal->has_folded = true;
    }
}

bool journal_run_code(const Request *request, Cell *cell, Span span, Error *err) {
    Notebook *notebook = request->notebook;
    Journal *journal = notebook->journal;
    Entry *entry = add(request, cell, OUTCOME_RUNNING);
    bool ok = run_code(request, cell, span, err);
    entry->past.outcome = ok ? OUTCOME_FINISHED : OUTCOME_FAILED;
    bool has_run = ok || (err->kind != ERROR_COMPILE && err->kind != ERROR_USAGE) ||
                   has_values(cell) || has_item_in_force(notebook->scope, cell);
    if (!has_run || cell->is_program)
        g_ptr_array_remove(journal->entries, entry);
    else
        fold_predecessor(journal, notebook, entry);
    return ok;
}

void journal_add_statement(const Request *request, const char *code) {
    if (request->run) // The running cell has the magic's line, in its place.
        return;
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    const char *label = strings_copy(cell->strings, request->label, -1);
    add(request, cell, OUTCOME_FINISHED);
    cell_add_item(cell, ITEM_STATEMENT, lex_source(cell->strings, label, code));
}

static bool exports(const Item *item) {
    Span span = item_span(item);
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_is_magic(token, "%export"))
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
