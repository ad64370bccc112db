// builder.h: a cell while its pieces are becoming items. Internal to kernel/source/cell/.
#pragma once
#include "kernel/source/cell/scope.h"
#include "runtime/shared/error.h"

typedef struct {
    Cell *cell;
    Scope *scope; // The notebook's, with this cell's items so far.
    KnownNames known;
    Macros macros;
    Enclosure enclosure;
    GArray *packings; // The stack of #pragma pack values; 0 is the default.
} Builder;

// Appends an item in the current enclosure. It takes `tokens`.
Item *builder_add(Builder *builder, ItemKind kind, Tokens *tokens);
// The same for a copy of `span`, with a semicolon if it ends without one or a brace.
Item *builder_add_terminated(Builder *builder, ItemKind kind, Span span);
void builder_add_name(Builder *builder, GPtrArray *names, const char *name);
// Puts an item whose names are set into the scope.
void builder_define(Builder *builder, Item *item);
