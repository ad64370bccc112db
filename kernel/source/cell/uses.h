// uses.h: the macros that a piece of an item needs, and the names that it reaches through them.
#pragma once
#include "kernel/source/cell/mentions.h"
#include "kernel/source/cell/scope.h"

typedef struct {
    Mentions *mentions;
    GPtrArray *macros; // ITEM_MACROs, and ITEM_UNDEFs that may hide a header's macro.
} Uses;

// `span` is the item's text, a part of it or a rewriting of it. A macro is the notebook's newest of
// its name, except where the item's own cell ends or redefines it further down, and except that an
// outside macro never captures a name that the item declares for itself.
Uses *uses_find(const Scope *scope, const Item *item, Span span, Side side);
void uses_free(Uses *uses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uses, uses_free)

// Whether `name` may refer to a top-level item: it is used other than as a local or a member, and
// no macro takes it.
bool uses_refer_to(const Uses *uses, const char *name);
