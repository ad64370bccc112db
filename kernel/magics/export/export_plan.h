// export_plan.h: which of the steps that a notebook has run belong in its export.
#pragma once
#include "kernel/notebook/journal.h"
#include "kernel/source/cell/uses.h"

typedef struct {
    const GPtrArray *cells; // The journal's PastCells.
    GPtrArray *steps;       // Items, in the order in which they ran.
    GPtrArray *caveats;     // Sentences on where the export cannot do what the notebook did.
} ExportPlan;

// Fails if a variable that is needed can no longer be initialised.
bool export_plan_make(Journal *journal, const Scope *now, ExportPlan *plan, Error *err);
void export_plan_clear(ExportPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExportPlan, export_plan_clear)

// The items of `scope` that `item`'s own text names, macros included.
GPtrArray *export_plan_named_by(const Scope *scope, const Item *item);
