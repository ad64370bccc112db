#include "kernel/source/cell/uses.h"

typedef struct {
    const Scope *scope;
    const Item *item;
    Side side;
    Uses *uses;
} Search;

static Item *macro_from_other_cell(const Search *search, const Scope *scope, const char *name) {
    Item *macro = scope_find_kind(scope, name, ITEM_MACRO, search->side);
    if (!macro || macro->cell == search->item->cell)
        return NULL;
    MentionFlags use = mentions_of(search->uses->mentions, name);
    bool is_newer = macro->position > search->item->position;
    // A program takes a macro only for a name that would otherwise be undeclared.
    bool applies = search->item->cell->is_program
                       ? use & MENTION_FREE
                       : !is_newer || use & (MENTION_FREE | MENTION_TESTED);
    return applies && !(use & MENTION_BOUND) ? macro : NULL;
}

static guint count_before(const GPtrArray *history, const Item *item) {
    guint low = 0;
    for (guint high = history->len; low < high;) {
        guint middle = (low + high) / 2;
        if (((const Item *)history->pdata[middle])->position < item->position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Item *macro_in_force(const Search *search, const char *name) {
    const GPtrArray *history = g_hash_table_lookup(search->item->cell->macro_history, name);
    if (!history)
        return macro_from_other_cell(search, search->scope, name);
    Item *const *events = (Item *const *)history->pdata, *before = NULL;
    bool changes_later = false;
    guint earlier = count_before(history, search->item);
    for (guint i = earlier; i > 0 && !before; i--)
        before = events[i - 1]->sides & search->side ? events[i - 1] : NULL;
    for (guint i = earlier; i < history->len && !changes_later; i++)
        changes_later = events[i]->sides & search->side;
    if (search->item->cell->is_program)
        return before;
    if (!before)
        return macro_from_other_cell(search, scope_parent(search->scope), name);
    Item *newest = scope_find_kind(search->scope, name, ITEM_MACRO, search->side);
    return changes_later || (!newest && before->kind == ITEM_UNDEF) ? before : newest;
}

// Notes the macro too: a pasted name may be one, and the expansion leaves no trace of it.
static const Macro *find_macro(const void *data, const char *name) {
    const Search *search = data;
    const Item *item = macro_in_force(search, name);
    if (item && !mentions_of(search->uses->mentions, name))
        mentions_add(search->uses->mentions, name, MENTION_FREE);
    return item ? item->macro : NULL;
}

static void add_macro_body(Mentions *mentions, const Macro *macro) {
    g_autoptr(Mentions) inside = mentions_new();
    mentions_scan(inside, macro->body);
    FOR_EACH (const char, name, inside->names) {
        MentionFlags use = mentions_of(inside, name) & ~MENTION_BOUND;
        bool is_users_local = mentions_of(mentions, name) == MENTION_BOUND;
        if (use && !macro_has_parameter(macro, name))
            mentions_add(mentions, name, is_users_local ? MENTION_BOUND : use);
        else if (!macro_has_parameter(macro, name))
            mentions_add(mentions, name, MENTION_MEMBER); // The macro's own local.
    }
}

// Follows the names from `*next` on, which may add more. Returns whether a macro pastes tokens.
static bool follow_macros(const Search *search, guint *next) {
    Mentions *mentions = search->uses->mentions;
    bool pastes = false;
    for (; *next < mentions->names->len; ++*next) {
        Item *item = macro_in_force(search, mentions->names->pdata[*next]);
        if (item)
            g_ptr_array_add(search->uses->macros, item);
        if (item && item->macro) {
            add_macro_body(mentions, item->macro);
            pastes |= span_has(item->macro->body, "##");
        }
    }
    return pastes;
}

static void add_pasted_names(const Search *search, Span span) {
    Mentions *mentions = search->uses->mentions;
    g_autoptr(Tokens) expanded = tokens_new();
    g_autoptr(Mentions) pasted = mentions_new();
    macros_expand_all(&(Macros){find_macro, search, pasted->strings}, span, expanded);
    mentions_scan(pasted, tokens_span(expanded));
    FOR_EACH (const char, name, pasted->names)
        if (!mentions_of(mentions, name))
            mentions_add(mentions, name, mentions_of(pasted, name));
}

// Each side may have a macro of its own under one name.
static Uses *find_on_both_sides(const Scope *scope, const Item *item, Span span) {
    Uses *uses = uses_find(scope, item, span, SIDE_HOST);
    g_autoptr(Uses) device = uses_find(scope, item, span, SIDE_DEVICE);
    FOR_EACH (const char, name, device->mentions->names)
        mentions_add(uses->mentions, name, mentions_of(device->mentions, name));
    FOR_EACH (Item, macro, device->macros)
        if (!g_ptr_array_find(uses->macros, macro, NULL))
            g_ptr_array_add(uses->macros, macro);
    return uses;
}

Uses *uses_find(const Scope *scope, const Item *item, Span span, Side side) {
    if (side == SIDE_BOTH)
        return find_on_both_sides(scope, item, span);
    Uses *uses = g_new(Uses, 1);
    *uses = (Uses){mentions_new(), g_ptr_array_new()};
    Search search = {scope, item, side, uses};
    mentions_scan(uses->mentions, span);
    guint next = 0;
    if (follow_macros(&search, &next)) {
        add_pasted_names(&search, span);
        follow_macros(&search, &next);
    }
    return uses;
}

void uses_free(Uses *uses) {
    mentions_free(uses->mentions);
    g_ptr_array_unref(uses->macros);
    g_free(uses);
}

bool uses_refer_to(const Uses *uses, const char *name) {
    if (!(mentions_of(uses->mentions, name) & (MENTION_FREE | MENTION_QUALIFIED)))
        return false;
    FOR_EACH (const Item, item, uses->macros)
        if (item->macro && !item->macro->is_function_like && g_str_equal(item->macro->name, name))
            return span_has(item->macro->body, name);
    return true;
}
