#include "kernel/source/cell/redefinition.h"

#include "kernel/source/cell/signature.h"

static bool same_signature(const Scope *scope, const Declaration *a, const Declaration *b) {
    g_autofree char *first = signature_of(scope, a), *second = signature_of(scope, b);
    return g_str_equal(first, second);
}

// What comes before a function's name, where a prototype must agree with its definition.
static bool same_head(const Declaration *a, const Declaration *b) {
    g_autofree char *first = span_text((Span){a->specifiers.begin, a->first.qualified.begin});
    g_autofree char *second = span_text((Span){b->specifiers.begin, b->first.qualified.begin});
    return g_str_equal(first, second);
}

// Within one cell C++'s own rules hold, except that a variable may be declared again.
static bool replaces_in_own_cell(const Item *item, const Item *old) {
    return item->kind == old->kind && item->sides & old->sides &&
           (item->kind == ITEM_MACRO || item->kind == ITEM_VARIABLE || item->kind == ITEM_INCLUDE);
}

static bool is_run_again(const Item *item, const Item *old) {
    return item->cell->id && g_strcmp0(item->cell->id, old->cell->id) == 0;
}

// Whether an edit has put it into a namespace, or taken it out of one.
static bool has_moved(const Item *item, const Item *old) {
    const char *here = item->enclosure.path, *there = old->enclosure.path;
    return item->cell != old->cell && is_run_again(item, old) && item->kind == old->kind &&
           !item_has_storage(old) && !item_is_namespace(old) &&
           (g_str_has_prefix(here, there) || g_str_has_prefix(there, here));
}

static bool function_replaces(const Scope *scope, const Item *item, const Item *old) {
    bool same = same_signature(scope, &item->declaration, &old->declaration);
    if (is_run_again(item, old))
        return true;
    if (item->is_prototype)
        return same && old->is_prototype;
    if (signature_is_specialisation(&item->declaration))
        return same;
    if (same && old->is_prototype)
        return !same_head(&item->declaration, &old->declaration) ||
               (signature_has_defaults(&item->declaration) &&
                signature_has_defaults(&old->declaration));
    return item->is_kernel || old->is_kernel ||
           signatures_clash(scope, &item->declaration, &old->declaration);
}

static bool type_replaces(const Scope *scope, const Item *item, const Item *old) {
    if (item->is_prototype)
        return old->is_prototype;
    if (is_run_again(item, old) && !old->is_prototype)
        return true;
    bool is_special = signature_is_specialisation(&item->declaration);
    if (is_special || (signature_is_specialisation(&old->declaration) && item_is_template(item)))
        return is_special && same_signature(scope, &item->declaration, &old->declaration);
    return !old->is_prototype || !item->declaration.class_body ||
           !same_signature(scope, &item->declaration, &old->declaration);
}

bool redefinition_replaces(const Scope *scope, const Item *item, const Item *old) {
    if (item->cell->is_program && item->cell != old->cell)
        return false;
    if (item->kind == ITEM_UNDEF)
        return old->kind == ITEM_MACRO && item->sides & old->sides;
    if (!g_str_equal(item->enclosure.path, old->enclosure.path))
        return has_moved(item, old);
    if (item->cell == old->cell)
        return replaces_in_own_cell(item, old);
    if (item->kind == ITEM_FUNCTION && old->kind == ITEM_FUNCTION)
        return function_replaces(scope, item, old);
    if (item->kind == ITEM_TYPE && old->kind == ITEM_TYPE)
        return type_replaces(scope, item, old);
    if ((item->kind == ITEM_USING && old->kind == ITEM_FUNCTION) ||
        (item->kind == ITEM_FUNCTION && old->kind == ITEM_USING))
        return false; // They overload each other.
    return !item->is_prototype || old->is_prototype;
}

static bool is_member(const Item *item) {
    return item->declaration.first.owner != NULL;
}

// Whether the class still leaves `member` to be defined outside it.
static bool declares_member(const Scope *scope, const Item *class, const Item *member) {
    if (!class || !class->declaration.class_body)
        return false;
    const Declaration *outside = &member->declaration;
    Span rest = span_inside(class->declaration.class_body);
    for (Declaration inside; declaration_next_member(&rest, &inside);) {
        if (!inside.first.name || !token_is(inside.first.name, outside->first.name->text) ||
            inside.body.end > inside.body.begin || declaration_has(&inside, "inline"))
            continue;
        if (item_is_template(member) || same_signature(scope, &inside, outside))
            return true;
    }
    return false;
}

// No code names an operator or a `swap`, so one that an edit of its type's cell has left out would
// otherwise go on being used.
static bool is_left_out(const Item *owned, const Item *successor) {
    return successor && owned->kind == ITEM_FUNCTION && owned->cell != successor->cell &&
           is_run_again(successor, owned);
}

static void remove_stale_members(Scope *scope, const Item *old, const Item *successor) {
    g_autoptr(GPtrArray) stale = g_ptr_array_new();
    const GPtrArray *owned =
        old->declaration.class_body ? scope_owned_by(scope, item_name(old)) : NULL;
    FOR_EACH (Item, member, owned)
        if (is_member(member) ? !declares_member(scope, successor, member)
                              : is_left_out(member, successor))
            g_ptr_array_add(stale, member);
    FOR_EACH (Item, member, stale)
        scope_remove(scope, member);
}

void redefinition_remove(Scope *scope, Item *item) {
    remove_stale_members(scope, item, NULL);
    scope_remove(scope, item);
}

void redefinition_apply(Scope *scope, Item *item, GPtrArray *dropped) {
    g_autoptr(GPtrArray) replaced = g_ptr_array_new();
    FOR_EACH (const char, name, item->names) {
        const GPtrArray *namesakes = scope_find(scope, name);
        FOR_EACH (Item, old, namesakes)
            if (redefinition_replaces(scope, item, old) && !g_ptr_array_find(replaced, old, NULL))
                g_ptr_array_add(replaced, old);
    }
    FOR_EACH (Item, old, replaced) {
        if (dropped && item_has_storage(old) && old->kind != item->kind)
            g_ptr_array_add(dropped, item_full_name(old));
        // Taking the old one's place keeps everything that was in a valid order in that order.
        if (old->kind == item->kind && !item_is_step(item))
            item->order = MIN(item->order, old->order);
        remove_stale_members(scope, old, item);
        scope_remove(scope, old);
    }
    if (item->kind != ITEM_UNDEF)
        scope_insert(scope, item);
}
