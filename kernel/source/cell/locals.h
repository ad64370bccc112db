// locals.h: the declaration that a name has, at each point of a walk over an item's tokens.
#pragma once
#include "kernel/source/cell/scope.h"

typedef struct {
    const Token *name; // In the declaration, so it tells namesakes apart. NULL if none is known.
    Span specifiers;
    Declarator declarator;
    const Item *item; // NULL unless it is at the top level.
    bool is_parameter, is_member;
} Declared;

typedef struct Locals Locals;

Locals *locals_new(const Scope *scope, const Item *item); // Borrows both.
void locals_free(Locals *locals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locals, locals_free)

// Moves on to `token`. It must be given each counted token of the item in turn.
void locals_step(Locals *locals, const Token *token);
// The variable or constant that `name` means here.
Declared locals_find(const Locals *locals, const Token *name);
// The outermost loop around this point that starts after `token`; empty if there is none.
Span locals_loop_after(const Locals *locals, const Token *token);
