#include "kernel/source/unit/reach.h"

#include <string.h>

#include "kernel/source/cell/lambdas.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/library.h"
#include "kernel/source/unit/headers.h"
#include "kernel/source/unit/view.h"
#include "runtime/shared/numbers.h"

// Namesakes. A call of a header's function whose name a variable has too, as with `srand(time(0))`
// before `float time`, also when that cell is run again.

static bool only_calls(Span span, const char *name) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_is(token, name) && !token_is(token + 1, "("))
            return false;
    return true;
}

static bool is_plainly_uncallable(const Reach *reach, const Item *variable) {
    const char *type = item_type(variable), *last_word = strrchr(type, ' ');
    return variable->cell != reach->cell &&
           (word_in(last_word ? last_word + 1 : type, "bool char short int long float double") ||
            g_str_has_suffix(type, "*") || g_str_has_prefix(type, "std::chrono::"));
}

// Whether `part` only calls the name of the item `newest`, and cannot mean a variable by it.
// `meant` is the declaration of that variable that is in force there, or NULL.
static bool namesakes_mean_function(const Reach *reach, const Part *part, const Item *newest,
                                    const Item *meant) {
    const char *name = item_name(newest);
    if (newest->kind != ITEM_VARIABLE || *newest->enclosure.path || *part->item->enclosure.path ||
        (mentions_of(part->uses->mentions, name) & (MENTION_FREE | MENTION_BOUND)) != MENTION_FREE)
        return false;
    if (meant && !is_plainly_uncallable(reach, meant))
        return false;
    FOR_EACH (const Item, macro, part->uses->macros)
        if (macro->macro && !only_calls(macro->macro->body, name))
            return false;
    return only_calls(tokens_span(part->view), name);
}

// Reaching

enum { UNPLACED = -1, BEING_PLACED = -2 };

static void free_part(void *data) {
    Part *part = data;
    g_array_unref(part->view);
    uses_free(part->uses);
    g_ptr_array_unref(part->needs);
    g_ptr_array_unref(part->outer_names);
    g_free(part);
}

Reach *reach_new(const Cell *cell, const Scope *scope, Side side) {
    Reach *reach = g_new(Reach, 1);
    *reach = (Reach){side,
                     cell,
                     scope,
                     strings_new(),
                     g_ptr_array_new(),
                     g_hash_table_new_full(NULL, NULL, NULL, free_part),
                     .extra = mentions_new()};
    return reach;
}

void reach_free(Reach *reach) {
    g_hash_table_unref(reach->part_of_item);
    g_ptr_array_unref(reach->parts);
    g_string_chunk_free(reach->strings);
    mentions_free(reach->extra);
    g_free(reach);
}

bool reach_runs(const Reach *reach, const Part *part) {
    return item_is_step(part->item) && part->item->cell == reach->cell;
}

// What a program takes from the notebook goes on meaning what it means there.
static const Scope *scope_of(const Reach *reach, const Item *item) {
    return reach->cell->is_program && item->cell != reach->cell ? scope_parent(reach->scope)
                                                                : reach->scope;
}

// A lambda's type has no spelling; such a variable is declared by its initialiser again.
static const char *spelled_type(const Item *item) {
    const char *type = item_type(item);
    return *type && !item_holds_lambda(item) && !strstr(type, "dl_wrapper_t<") ? type : NULL;
}

// A variable's own name is no local of its initialiser.
static Uses *find_uses(const Reach *reach, const Part *part) {
    const Item *item = part->item;
    if (part->is_spelled) {
        Uses *uses = uses_find(reach->scope, item, (Span){0}, reach->side);
        mentions_scan(uses->mentions, tokens_span(part->view));
        return uses;
    }
    g_autoptr(Tokens) nameless = tokens_new();
    bool is_past_name = item->kind != ITEM_VARIABLE;
    Span view = tokens_span(part->view);
    for (const Token *token = view.begin; token < view.end; token++) {
        if (!is_past_name && token->text == item->declaration.first.name->text)
            is_past_name = true;
        else
            tokens_add(nameless, token);
    }
    return uses_find(scope_of(reach, item), item, tokens_span(nameless), reach->side);
}

static Part *part_for(Reach *reach, Item *item) {
    Part *part = g_hash_table_lookup(reach->part_of_item, item);
    if (part)
        return part;
    part = g_new(Part, 1);
    const char *type = item->cell == reach->cell ? NULL : spelled_type(item);
    *part = (Part){.item = item,
                   .view = type ? tokens_new() : view_of(item, reach->side, reach->strings),
                   .is_spelled = type != NULL,
                   .needs = g_ptr_array_new(),
                   .outer_names = g_ptr_array_new(),
                   .number = UNPLACED};
    if (type)
        tokens_add_code(part->view, reach->strings, item_span(item).begin, "%s", type);
    part->uses = find_uses(reach, part);
    g_hash_table_insert(reach->part_of_item, item, part);
    g_ptr_array_add(reach->parts, part);
    return part;
}

static bool uses_library(const Scope *scope, Span using) {
    for (const Token *token = using.begin; token < using.end; token++)
        if (token->kind == TOKEN_NAME && library_owns_name(scope, token->text))
            return true;
    return false;
}

static bool is_visible(const Reach *reach, const Item *item) {
    if (item->kind == ITEM_USING && reach->side != SIDE_BOTH &&
        uses_library(reach->scope, item_span(item)))
        return false;
    if (item->kind == ITEM_USING && reach->side == SIDE_DEVICE &&
        !headers_device_knows_namespace(reach->scope, item_span(item)))
        return false;
    return item->sides & reach->side && item->kind != ITEM_MACRO && item->kind != ITEM_UNDEF &&
           item->kind != ITEM_INCLUDE;
}

static void need(Reach *reach, Part *part, Item *item) {
    if (is_visible(reach, item))
        g_ptr_array_add(part->needs, part_for(reach, item));
}

bool reach_reads_predecessor(const Part *part) {
    const Item *item = part->item;
    FOR_EACH (const Part, other, part->needs)
        if (other != part && other->item->kind == ITEM_VARIABLE &&
            g_str_equal(item_name(other->item), item_name(item)))
            return true;
    return false;
}

// `Node n = {&n}`, `sizeof *p` and a recursive lambda mean the new variable; `int n = n * 2` can
// only mean the old one.
static bool may_name_itself(const Item *variable) {
    Span initializer = variable->declaration.first.initializer;
    if (variable->is_array)
        return false;
    for (const Token *token = initializer.begin; token < initializer.end; token++)
        if (token_is(token, "sizeof") ||
            (token_is(token, "&") && token_is(token + 1, item_name(variable))))
            return true;
    return lambdas_occur(initializer);
}

static bool is_same_variable(const Item *a, const Item *b) {
    return a->kind == ITEM_VARIABLE && g_str_equal(item_name(a), item_name(b)) &&
           g_str_equal(a->enclosure.path, b->enclosure.path);
}

// The declaration of `newest` that is in force when `step` runs, or NULL.
static Item *variable_at(const Reach *reach, Item *newest, Item *step) {
    if (newest->position < step->position)
        return newest;
    bool is_own = is_same_variable(step, newest);
    if (is_own && may_name_itself(step))
        return step;
    for (guint i = (guint)step->position; i > 0; i--)
        if (is_same_variable(reach->cell->items->pdata[i - 1], newest))
            return reach->cell->items->pdata[i - 1];
    const GPtrArray *earlier = scope_find(scope_parent(reach->scope), item_name(newest));
    FOR_EACH (Item, item, earlier)
        if (is_same_variable(item, newest))
            return item;
    return is_own ? step : NULL;
}

static bool is_extern_of_variable(const Reach *reach, const Item *item) {
    bool stands_as_written =
        item->cell->is_program &&
        !declaration_has(&item->declaration, "__device__ __constant__ __managed__");
    return item->kind == ITEM_VERBATIM && item->is_prototype && !stands_as_written &&
           (scope_find_kind(reach->scope, item_name(item), ITEM_VARIABLE, SIDE_BOTH) ||
            scope_find_kind(reach->scope, item_name(item), ITEM_CONSTANT, SIDE_BOTH) ||
            scope_find_kind(reach->scope, item_name(item), ITEM_DEVICE_VARIABLE, SIDE_BOTH));
}

static void follow_name(Reach *reach, Part *part, const char *name) {
    const Scope *scope = scope_of(reach, part->item);
    const GPtrArray *named = scope_find(scope, name);
    FOR_EACH (Item, item, named) {
        Item *meant = item->kind == ITEM_VARIABLE && reach_runs(reach, part)
                          ? variable_at(reach, item, part->item)
                          : item;
        bool is_past = is_visible(reach, item) && namesakes_mean_function(reach, part, item, meant);
        if (is_past && meant != item) { // It is declared further down.
            part_for(reach, item)->is_sealed = true;
            continue;
        }
        if (is_past)
            g_ptr_array_add(part->outer_names, (void *)item_name(item));
        if (meant && !is_extern_of_variable(reach, meant) &&
            (!part->is_spelled || meant->kind == ITEM_TYPE))
            need(reach, part, meant);
    }
    const GPtrArray *owned = scope_owned_by(scope, name);
    FOR_EACH (Item, item, owned)
        need(reach, part, item);
}

static void follow(Reach *reach, Part *part) {
    const GPtrArray *everywhere = scope_owned_by(scope_of(reach, part->item), OWNER_EVERYTHING);
    FOR_EACH (Item, item, everywhere)
        if (item->order < part->item->position)
            need(reach, part, item);
    FOR_EACH (const char, name, part->uses->mentions->names)
        if (uses_refer_to(part->uses, name))
            follow_name(reach, part, name);
}

void reach_add(Reach *reach, Item *item) {
    if (is_visible(reach, item) && !is_extern_of_variable(reach, item))
        part_for(reach, item);
    while (reach->followed < reach->parts->len)
        follow(reach, reach->parts->pdata[reach->followed++]);
}

void reach_add_types(Reach *reach, const char *spelling) {
    g_autoptr(Tokens) tokens = lex_source(reach->strings, "", spelling);
    mentions_scan(reach->extra, tokens_span(tokens));
    for (const Token *token = tokens_span(tokens).begin; token->kind; token++) {
        const GPtrArray *named = scope_find(reach->scope, token->text);
        FOR_EACH (Item, item, named)
            if (item->kind == ITEM_TYPE || item->kind == ITEM_CONSTANT ||
                (item->kind == ITEM_FUNCTION && declaration_has(&item->declaration, "__device__")))
                reach_add(reach, item);
    }
}

// A variable that is declared again comes after its users. Its type may seem to need one of those,
// by a member of the same name, so from a variable only what is older counts.
static bool leads_to(const Part *from, const Part *to) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (const Part *part = from; part && part != to;
         part = pending->len ? g_ptr_array_remove_index(pending, pending->len - 1) : NULL) {
        FOR_EACH (Part, next, part->needs) {
            if (from->item->kind == ITEM_VARIABLE && part != from &&
                next->item->order > part->item->order)
                continue;
            if (next == to)
                return true;
            if (g_hash_table_add(seen, next))
                g_ptr_array_add(pending, next);
        }
    }
    return false;
}

// An edit may come to need something that was defined after the text it replaces.
static bool must_precede(const Part *needed, const Part *part) {
    const Item *first = needed->item, *second = part->item;
    if (first->cell == second->cell && first->position < second->position)
        return true;
    if (first->cell == second->cell && first->kind != ITEM_VARIABLE && !item_is_step(second))
        return false;
    return first->order < second->order || !leads_to(needed, part);
}

// Iterative, because a chain of definitions can be as long as the notebook.
static void place(Part *start, GPtrArray *placed) {
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, start);
    while (stack->len > 0) {
        Part *part = stack->pdata[stack->len - 1];
        if (part->number == UNPLACED) {
            part->number = BEING_PLACED;
            for (guint i = part->needs->len; i > 0; i--) {
                Part *needed = part->needs->pdata[i - 1];
                if (needed->number == UNPLACED && must_precede(needed, part))
                    g_ptr_array_add(stack, needed);
            }
            continue;
        }
        g_ptr_array_set_size(stack, (gint)stack->len - 1);
        if (part->number == BEING_PLACED) {
            part->number = (int)placed->len;
            g_ptr_array_add(placed, part);
        }
    }
}

static int compare_parts(const void *left, const void *right) {
    const Item *a = (*(Part *const *)left)->item, *b = (*(Part *const *)right)->item;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return compare_numbers(a->position, b->position);
}

void reach_order(Reach *reach) {
    g_autoptr(GPtrArray) by_age = g_steal_pointer(&reach->parts);
    g_ptr_array_sort(by_age, compare_parts);
    reach->parts = g_ptr_array_new();
    // The cell's own text leads, so that running it again gives the same unit.
    FOR_EACH (Item, item, reach->cell->items)
        if (g_hash_table_contains(reach->part_of_item, item))
            place(g_hash_table_lookup(reach->part_of_item, item), reach->parts);
    FOR_EACH (Part, part, by_age)
        place(part, reach->parts);
}

GPtrArray *reach_all_parts(const Reach *host, const Reach *device) {
    GPtrArray *parts = g_ptr_array_copy(host->parts, NULL, NULL);
    if (device)
        g_ptr_array_extend(parts, device->parts, NULL, NULL);
    return parts;
}

const Item *reach_find_lost(const Reach *reach) {
    FOR_EACH (const Part, part, reach->parts)
        if (part->item->lost)
            return part->item;
    return NULL;
}
