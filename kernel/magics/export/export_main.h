// export_main.h: the `main` of an export, which is the plan's steps, cell by cell.
#pragma once
#include "kernel/magics/export/export_definitions.h"
#include "kernel/magics/export/export_plan.h"

// Appends it to the text of `definitions`. `path` is the export's, and `data_files` gets the path
// of each file beside it. Fails where one file cannot do what the notebook did with a global.
bool export_main_write(const ExportDefinitions *definitions, const ExportPlan *plan,
                       const char *path, GPtrArray *data_files, Error *err);
