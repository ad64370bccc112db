// Code is out of date if any definition that it reaches has another text. Its cell's steps are then
// compiled again, though not run, and the function of the same name in the result takes its place.
#include "kernel/notebook/origins.h"

#include <string.h>

#include "kernel/source/cell/lambdas.h"
#include "kernel/source/cell/layout.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/redefinition.h"
#include "kernel/source/unit/view.h"
#include "runtime/shared/text.h"

typedef struct {
    Cell *cell;
    GPtrArray *items; // Each holds its cell. The first are the host's parts, by number.
    guint part_count;
    char *flags;
} Origin;

// Remembering

static void release_item(void *item) {
    cell_unref(((Item *)item)->cell);
}

static void origin_free(void *data) {
    Origin *origin = data;
    g_ptr_array_unref(origin->items);
    cell_unref(origin->cell);
    g_free(origin->flags);
    g_free(origin);
}

GHashTable *origins_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, origin_free);
}

static void hold(GPtrArray *items, GHashTable *held, Item *item) {
    if (!g_hash_table_add(held, item))
        return;
    cell_ref(item->cell);
    g_ptr_array_add(items, item);
}

static GPtrArray *list_items(const Compilation *compilation) {
    GPtrArray *items = g_ptr_array_new_with_free_func(release_item);
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) parts = reach_all_parts(compilation->host, compilation->device);
    FOR_EACH (const Part, part, parts)
        hold(items, held, part->item);
    FOR_EACH (const Part, part, parts)
        FOR_EACH (Item, macro, part->uses->macros)
            hold(items, held, macro);
    return items;
}

// A run with the same library and the same statics takes over the code of the last.
void origins_note(Notebook *notebook, const Compilation *compilation, RunSpec *run, Store *store) {
    g_autofree char *statics = json_dumps(run->statics, JSON_COMPACT);
    g_autofree char *all = g_strconcat(run->library, statics, run->module.ptx, NULL);
    char *key = g_compute_checksum_for_string(G_CHECKSUM_MD5, all, -1);
    Origin origin = {cell_ref((Cell *)compilation->host->cell), list_items(compilation),
                     compilation->host->parts->len, g_strdup(notebook->flags)};
    run->origin = (CodeOrigin){store_keep(store, g_strdup(key)), notebook->edition};
    g_hash_table_replace(notebook->origins, key, g_memdup2(&origin, sizeof origin));
}

static bool is_edit(const Scope *scope, const Item *item) {
    if (!item_lasts(item) || (item->kind == ITEM_VARIABLE && !lambdas_occur(item_span(item))))
        return false;
    const GPtrArray *namesakes = scope_find(scope, item_name(item));
    FOR_EACH (const Item, old, namesakes)
        if (spans_are_alike(item_span(old), item_span(item)) && !view_has_static_state(item))
            return false;
    return true;
}

static bool is_removed(const Scope *staged, const Item *old) {
    const GPtrArray *namesakes = scope_find(staged, item_name(old));
    FOR_EACH (const Item, item, namesakes)
        if (item == old || spans_are_alike(item_span(old), item_span(item)))
            return false;
    return old->kind != ITEM_VARIABLE;
}

bool origins_are_outdated_by(const Scope *staged, const Cell *cell) {
    const Scope *scope = scope_parent(staged);
    FOR_EACH (const Item, item, cell->items)
        if (is_edit(scope, item))
            return true;
    g_autoptr(GPtrArray) names = scope_changed_names(staged);
    FOR_EACH (const char, name, names) {
        const GPtrArray *namesakes = scope_find(scope, name);
        FOR_EACH (const Item, old, namesakes)
            if (is_removed(staged, old))
                return true;
    }
    return false;
}

// Comparing

typedef struct {
    const Origin *origin;
    const char *symbols;
    Mentions *names; // Those in the symbols.
    bool is_local;   // One is of a lambda or a class inside a function.
} Question;

// How a symbol spells the namespace or the function that a part's number is in.
static char *mangle_number(const Item *item, guint number) {
    g_autofree char *name =
        g_strdup_printf(item_has_storage(item) ? "icuda_v%u" : "icuda_step_%u", number);
    return g_strdup_printf("%zu%s", strlen(name), name);
}

static bool holds_code(const Question *question, const Item *item, guint number) {
    g_autofree char *mangled = mangle_number(item, number);
    return item->kind == ITEM_VARIABLE
               ? strstr(question->symbols, mangled) != NULL
               : item_is_step(item) && strstr(question->symbols, "icuda_step_");
}

// An object of such a class may have the function in its vtable.
static bool derives_from_named(const Question *question, const Item *item) {
    const Declaration *type = &item->declaration;
    for (const Token *token = type->class_name; token && token < type->class_body; token++)
        if (mentions_of(question->names, token->text))
            return true;
    return false;
}

static void add_derived_classes(const Question *question) {
    for (guint known = 0; known < question->names->names->len;) {
        known = question->names->names->len;
        FOR_EACH (const Item, item, question->origin->items)
            if (item->kind == ITEM_TYPE && derives_from_named(question, item))
                mentions_add(question->names, item_name(item), MENTION_FREE);
    }
}

static Reach *reach_of(const Question *question, const Scope *scope) {
    const Origin *origin = question->origin;
    Reach *reach = reach_new(origin->cell, scope, SIDE_BOTH);
    for (guint number = 0; number < origin->part_count; number++)
        if (holds_code(question, origin->items->pdata[number], number))
            reach_add(reach, origin->items->pdata[number]);
    FOR_EACH (const char, name, question->names->names) {
        const GPtrArray *named = scope_find(scope, name);
        FOR_EACH (Item, item, named)
            if (item->kind != ITEM_VARIABLE)
                reach_add(reach, item);
        const GPtrArray *owned = scope_owned_by(scope, name);
        FOR_EACH (Item, item, owned)
            reach_add(reach, item);
    }
    return reach;
}

static void note_text(GHashTable *texts, const Item *item) {
    if (!item_lasts(item) || (item->kind == ITEM_VARIABLE && !item_holds_lambda(item)) ||
        item->kind == ITEM_USING)
        return;
    g_autofree char *text = span_text(item_span(item));
    g_hash_table_insert(texts,
                        g_strdup_printf("%s%s %u", item->enclosure.path, text,
                                        view_has_static_state(item) ? item->cell->serial : 0),
                        (void *)item);
}

static GHashTable *list_texts(const Reach *reach) {
    GHashTable *texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const Part, part, reach->parts) {
        note_text(texts, part->item);
        FOR_EACH (const Item, macro, part->uses->macros)
            note_text(texts, macro);
    }
    return texts;
}

static const Item *find_absent(GHashTable *texts, GHashTable *others) {
    GHashTableIter each;
    void *text, *item;
    for (g_hash_table_iter_init(&each, texts); g_hash_table_iter_next(&each, &text, &item);)
        if (!g_hash_table_contains(others, text))
            return item;
    return NULL;
}

// One of the definitions that differ, or NULL.
static const Item *find_edit(const Reach *then, const Reach *now) {
    g_autoptr(GHashTable) old = list_texts(then), new = list_texts(now);
    const Item *edit = find_absent(new, old);
    return edit ? edit : find_absent(old, new);
}

static void append_methods_named(const Question *question, const Item *type, GString *out) {
    Span rest =
        type->declaration.class_body ? span_inside(type->declaration.class_body) : (Span){0};
    for (Declaration member; declaration_next_member(&rest, &member);)
        if (member.first.parameters && !token_is(member.first.name, item_name(type)) &&
            mentions_of(question->names, member.first.name->text))
            g_string_append(out, member.first.name->text);
}

// What the objects that the old code made depend on, of what `name` means.
static char *shape_of(const Question *question, const Scope *scope, const char *name) {
    bool is_named = mentions_of(question->names, name);
    GString *shape = g_string_new(NULL);
    const GPtrArray *items = is_named || question->is_local ? scope_find(scope, name) : NULL;
    FOR_EACH (const Item, item, items) {
        g_autofree char *text = NULL;
        if (item->kind == ITEM_TYPE && !item->is_prototype) {
            const Token type = {TOKEN_NAME, .text = name};
            text = layout_of(scope, (Span){&type, &type + 1});
            append_methods_named(question, item, shape);
        }
        if (question->is_local && item->kind == ITEM_VARIABLE)
            g_string_assign(shape, item_type(item));
        g_string_append(shape, text ? text : "");
        bool may_shape = question->is_local && !item->is_prototype && !item_has_storage(item) &&
                         (is_named || item->kind == ITEM_FUNCTION);
        g_autofree char *code =
            may_shape ? span_text(is_named ? item_span(item) : item->declaration.specifiers) : NULL;
        g_string_append(shape, code ? code : "");
    }
    return g_string_free(shape, FALSE);
}

static const Item *find_new_shape(const Question *question, const Reach *then, const Scope *now) {
    FOR_EACH (const Part, part, then->parts) {
        const char *name = item_name(part->item);
        g_autofree char *old = shape_of(question, then->scope, name),
                        *new = shape_of(question, now, name);
        if (!g_str_equal(old, new))
            return part->item;
    }
    return NULL;
}

// Compiling again

static Cell *copy_steps(Cell *cell, Scope *staged) {
    Cell *copy = cell_repeat(cell, "", cell->serial, "");
    FOR_EACH (Item, item, copy->items) {
        bool is_own = item_is_step(item) || (item->is_kernel && !item_lasts(item));
        if (!is_own && item->kind != ITEM_MACRO && item->kind != ITEM_UNDEF)
            item->sides = 0;
        if (is_own && item->names->len)
            redefinition_apply(staged, item, NULL);
    }
    return copy;
}

static char *renumber(const Question *question, const Reach *reach) {
    const Origin *origin = question->origin;
    GString *symbol = g_string_new(question->symbols);
    for (guint number = 0; number < origin->part_count; number++) {
        const Item *item = origin->items->pdata[number];
        bool is_own = item->cell == origin->cell && item_is_step(item);
        const Part *part = g_hash_table_lookup(
            reach->part_of_item,
            is_own ? reach->cell->items->pdata[(uint32_t)item->position] : item);
        g_autofree char *old = mangle_number(item, number);
        g_autofree char *new = part ? mangle_number(item, (guint)part->number) : g_strdup("gone");
        if (item_is_step(item)) // It is marked, so that it is not taken for an old one.
            g_string_replace(symbol, old, g_strdelimit(new, "i", '\1'), 0);
    }
    return g_strdelimit(g_string_free(symbol, FALSE), "\1", 'i');
}

static bool compile_again(const Request *request, const Question *question, const Scope *now,
                          Answer *answer, Error *err) {
    g_autoptr(Scope) staged = scope_new(now);
    g_autoptr(Cell) copy = copy_steps(question->origin->cell, staged);
    g_auto(Compilation) compilation = {0};
    if (!compilation_build(request, copy, staged, &compilation, err))
        return false;
    answer->newest_code.run = compilation_spec(&compilation, &answer->store);
    answer->newest_code.symbol = store_keep(&answer->store, renumber(question, compilation.host));
    origins_note(request->notebook, &compilation, &answer->newest_code.run, &answer->store);
    return true;
}

// The whole

static void read_symbols(Question *question) {
    g_auto(GStrv) symbols = g_strsplit(question->symbols, " ", -1);
    for (char **symbol = symbols; *symbol; symbol++) {
        g_autofree char *spelled = text_demangle(*symbol);
        g_autoptr(Tokens) tokens = lex_source(question->names->strings, "", spelled);
        for (const Token *token = tokens_span(tokens).begin; token->kind; token++)
            if (token_is_identifier(token) &&
                !(token > tokens_span(tokens).begin + 1 && token_is(token - 2, "std")))
                mentions_add(question->names, token->text, MENTION_FREE);
        question->is_local |= strstr(spelled, "{lambda") || strstr(spelled, ")::");
    }
    add_derived_classes(question);
}

static bool refuse(const Item *edit, Error *err) {
    g_autofree char *name = edit ? item_full_name(edit) : g_strdup("the flags");
    return error_set(err, ERROR_LOST_VALUE, "from before a change to %s", name);
}

bool origins_serve(const Request *request, const Scope *now, const Ask *ask, Answer *answer,
                   Error *err) {
    g_autoptr(Mentions) names = mentions_new();
    Question question = {
        g_hash_table_lookup(request->notebook->origins,
                            ask->newest_code.origin ? ask->newest_code.origin : ""),
        ask->newest_code.symbols, names, false};
    if (!question.origin)
        return true;
    read_symbols(&question);
    g_autoptr(Scope) recorded = scope_new(NULL);
    FOR_EACH (Item, item, question.origin->items)
        if (item_lasts(item) && item->kind != ITEM_UNDEF)
            scope_insert(recorded, item);
    g_autoptr(Scope) earlier = scope_new(recorded), later = scope_new(now);
    g_autoptr(Reach) old = reach_of(&question, earlier), new = reach_of(&question, later);
    const Item *edit = find_edit(old, new),
               *misfit = edit ? find_new_shape(&question, old, now) : NULL;
    if (!edit &&
        (old->parts->len == 0 || g_str_equal(question.origin->flags, request->notebook->flags)))
        return true;
    if (misfit || !ask->newest_code.wants_code)
        return refuse(misfit ? misfit : edit, err);
    g_autoptr(Cell) held = edit ? cell_ref(edit->cell) : NULL;
    return compile_again(request, &question, now, answer, err) ||
           (err->kind != ERROR_INTERRUPT && refuse(edit, err));
}
