// reach.h: the items that one side of a cell needs, by name, in an order that compiles. Only these
// are emitted, so a cell's cost does not grow with the notebook, and a broken definition fails only
// the cells that reach it.
#pragma once
#include "kernel/source/cell/uses.h"

typedef struct {
    Item *item;
    // What is emitted: the item's view or, for a variable of an earlier cell, its type's spelling.
    Tokens *view;
    bool is_spelled;
    Uses *uses;
    GPtrArray *needs; // The Parts that its names refer to.
    // The names in it that mean a header's function, although a variable has them too; borrowed.
    GPtrArray *outer_names;
    bool is_sealed; // A variable that only its users may see, since a step above it calls its name.
    int number;     // Its place in the unit, once that is ordered.
} Part;

typedef struct {
    Side side;
    const Cell *cell;
    const Scope *scope; // With the cell's items in it.
    Strings *strings;
    GPtrArray *parts;
    GHashTable *part_of_item;
    Mentions *extra;    // Names that the unit uses outside its parts.
    guint followed;     // Parts whose needs are known.
    bool is_as_written; // The unit is the program's own text, and not that of its parts.
} Reach;

Reach *reach_new(const Cell *cell, const Scope *scope, Side side);
void reach_free(Reach *reach);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reach, reach_free)

// Adds `item` and all that it needs, unless this side cannot see it.
void reach_add(Reach *reach, Item *item);
// Adds the types, constants and device functions that `spelling` names, such as the arguments of a
// template's instance.
void reach_add_types(Reach *reach, const char *spelling);
// Puts each part after those it needs, and numbers them.
void reach_order(Reach *reach);

// Whether the cell's code runs the part, as opposed to only declaring it.
bool reach_runs(const Reach *reach, const Part *part);
// Whether the initialiser of the variable `part` reads the variable that it replaces.
bool reach_reads_predecessor(const Part *part);

// A new array of the Parts of both sides. `device` may be NULL.
GPtrArray *reach_all_parts(const Reach *host, const Reach *device);
// The first of its items that has lost its value, or NULL.
const Item *reach_find_lost(const Reach *reach);
