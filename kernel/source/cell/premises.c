#include "kernel/source/cell/premises.h"

#include <sys/stat.h>

#include "runtime/shared/json.h"

const Item *premises_successor(const Cell *cell, const Scope *scope, const char *name) {
    const Cell *first = cell->first_reading ? cell->first_reading : cell;
    const GPtrArray *history = g_hash_table_lookup(first->macro_history, name);
    const Item *macro = scope_find_kind(scope, name, ITEM_MACRO, SIDE_BOTH);
    bool differs = history && history->len == 1 && macro && macro->cell->serial > cell->serial &&
                   !spans_are_alike(item_span(macro), item_span(history->pdata[0]));
    return differs ? macro : NULL;
}

// What the rest of the notebook says of a macro.
static const char *definition_for(const Cell *cell, const Scope *scope, const char *name) {
    const Item *macro = g_hash_table_contains(cell->macro_history, name)
                            ? premises_successor(cell, scope, name)
                            : scope_find_kind(scope, name, ITEM_MACRO, SIDE_BOTH);
    return macro ? item_span(macro).begin->text : "";
}

static void add_bodies(const Cell *cell, const Scope *scope, Mentions *names) {
    for (guint i = 0; i < names->names->len; i++) {
        const char *name = names->names->pdata[i];
        const Item *newest = scope_find_kind(scope, name, ITEM_MACRO, SIDE_BOTH);
        if (newest)
            mentions_scan(names, newest->macro->body);
        const GPtrArray *history = g_hash_table_lookup(cell->macro_history, name);
        FOR_EACH (const Item, own, history)
            if (own->macro)
                mentions_scan(names, own->macro->body);
    }
}

void premises_note(Cell *cell, Span source, Mentions *names, const Scope *scope,
                   const char *flags) {
    if (names->names->len == 0 && json_object_size(cell->headers) == 0)
        return;
    add_bodies(cell, scope, names);
    json_t *macros = json_object();
    FOR_EACH (const char, name, names->names)
        json_object_set_new_nocheck(macros, name, json_text(definition_for(cell, scope, name)));
    g_autofree char *folder = g_get_current_dir();
    cell->premises = json_pack("{s:o, s:o, s:o, s:{}}", "macros", macros, "flags", json_text(flags),
                               "folder", json_string_nocheck(folder), "stamps");
    tokens_add_span(cell->source = tokens_new(), source);
}

// A file that is written twice within a tick of its clock has one time, so a young one has no
// stamp.
static json_t *stamp_of(const struct stat *file) {
    enum { SETTLED_S = 2 };
    if (file->st_ctim.tv_sec + SETTLED_S > g_get_real_time() / G_USEC_PER_SEC)
        return NULL;
    return json_pack("[I, I, I]", (json_int_t)file->st_ino, (json_int_t)file->st_ctim.tv_sec,
                     (json_int_t)file->st_ctim.tv_nsec);
}

// One that has gone still says what it said.
static bool header_is_unchanged(const Cell *cell, const char *label, const json_t *text) {
    json_t *stamps = json_object_get(cell->premises, "stamps");
    g_autofree char *path =
        g_canonicalize_filename(label, json_get_string(cell->premises, "folder"));
    struct stat file;
    if (stat(path, &file) != 0)
        return true;
    json_auto_t *stamp = stamp_of(&file);
    g_autofree char *contents = NULL;
    if (json_equal(stamp, json_object_get(stamps, label)) ||
        !g_file_get_contents(path, &contents, NULL, NULL))
        return true;
    json_auto_t *now = json_text(contents);
    if (!json_equal(now, text))
        return false;
    if (stamp)
        json_object_set(stamps, label, stamp);
    return true;
}

void premises_withdraw(Cell *cell) {
    json_object_del(cell->premises, "flags");
}

bool premises_name(const Cell *cell, const char *macro) {
    return json_object_get(json_object_get(cell->premises, "macros"), macro);
}

bool premises_hold(const Cell *cell, const Scope *scope, const char *flags) {
    json_auto_t *flags_now = json_text(flags);
    if (!json_equal(flags_now, json_object_get(cell->premises, "flags")))
        return false;
    const char *name;
    json_t *then;
    json_object_foreach (json_object_get(cell->premises, "macros"), name, then) {
        json_auto_t *now = json_text(definition_for(cell, scope, name));
        if (!json_equal(now, then))
            return false;
    }
    json_object_foreach (cell->headers, name, then)
        if (!header_is_unchanged(cell, name, then))
            return false;
    return true;
}
