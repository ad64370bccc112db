// redefinition.h: which older items a new one replaces.
#pragma once
#include "kernel/source/cell/scope.h"

bool redefinition_replaces(const Scope *scope, const Item *item, const Item *old);
// Puts `item` in `scope` in place of what it replaces. If `dropped` is not NULL, it gets the full
// names (to free) of the variables and device variables that gave way to something of another kind.
void redefinition_apply(Scope *scope, Item *item, GPtrArray *dropped);
// Removes `item` and what cannot stand without it, such as a class's members.
void redefinition_remove(Scope *scope, Item *item);
