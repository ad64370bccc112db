// export_definitions.h: what an export has above `main`: the notebook's definitions, and its
// globals, which are the variables that a definition names or a namespace holds.
#pragma once
#include "kernel/magics/export/export_text.h"

typedef struct {
    ExportText *text;
    const Scope *scope;
    const GPtrArray *steps;
    GPtrArray *items;       // Includes and macros too, in the notebook's order.
    GHashTable *globals;    // From a full name to its newest declaration.
    GHashTable *listed;     // `items`, as a set.
    GHashTable *redeclared; // The globals of which a step is another declaration.
    GHashTable *placed;     // The items that have been written.
} ExportDefinitions;

// Borrows both. `steps` are the plan's.
ExportDefinitions export_definitions_find(ExportText *text, const GPtrArray *steps);
void export_definitions_clear(ExportDefinitions *definitions);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExportDefinitions, export_definitions_clear)

// All but the includes, each after those that it needs.
void export_definitions_write(ExportDefinitions *definitions);

// The global of `variable`'s name, or NULL if that is local to main.
Item *export_definitions_global(const ExportDefinitions *definitions, const Item *variable);
// Whether a global is written as it was typed, because it does not matter when that runs. Any other
// is bare storage, in which main makes the value.
bool export_definitions_is_plain(const ExportDefinitions *definitions, const Item *variable);
