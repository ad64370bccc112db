// scope.h: the items that are in force, by name. A cell is prepared in a scope on top of the
// notebook's, so that nothing changes until it has compiled.
#pragma once
#include "kernel/source/cell/item.h"

typedef struct Scope Scope;

// Starts out as `parent` is, which may be NULL and must outlive it.
Scope *scope_new(const Scope *parent);
// For a program: a name that it declares hides all that the notebook has of that name, and the
// notebook's variables, includes and using-directives are not there at all. With `notebook` NULL,
// nothing is. Its parent holds the notebook's definitions as they are.
Scope *scope_new_private(const Scope *notebook);
void scope_free(Scope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, scope_free)
const Scope *scope_parent(const Scope *scope);

// Adds `item` beside whatever has its name; redefinition.h decides what it replaces.
void scope_insert(Scope *scope, Item *item);
// The item goes with the last reference to its cell.
void scope_remove(Scope *scope, Item *item);

// Both are borrowed until the scope changes, and NULL or empty if there is nothing.
const GPtrArray *scope_find(const Scope *scope, const char *name);
const GPtrArray *scope_owned_by(const Scope *scope, const char *name);
bool scope_has(const Scope *scope, const Item *item);
// A new array of the names that may mean something else than in its parent; they are borrowed.
GPtrArray *scope_changed_names(const Scope *scope);
// A new array of the items in force that `cell` made, or another reading of it under its names.
GPtrArray *scope_items_of(const Scope *scope, const Cell *cell);
// The newest item of this name and kind that exists on one of `sides`, or NULL. `scope` may be
// NULL.
Item *scope_find_kind(const Scope *scope, const char *name, ItemKind kind, Side sides);
// A new array of the items inserted in this scope itself, oldest first.
GPtrArray *scope_items(const Scope *scope);
// The same of the variables that had sizes, or a layout that is not empty, when they were inserted.
GPtrArray *scope_laid_out(const Scope *scope);

KnownNames scope_known_names(const Scope *scope);
Macros scope_macros(const Scope *scope, Strings *strings);
