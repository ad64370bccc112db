// export_kernels.h: some of a notebook's kernels and what they reach, as source for nvcc.
#pragma once
#include "kernel/magics/export/export.h"
#include "kernel/magics/export/export_text.h"
#include "kernel/source/unit/reach.h"

// A header of the kernels that `wanted` name, or of all if it is empty. Clear `export` whatever
// this returns.
bool export_kernels_make(Export *export, const Request *request, const GPtrArray *wanted,
                         Error *err);

// The pieces of that, for a file that has more.

// Adds the kernels of a full name, and the types in `arguments`, such as "<Pixel, 3>".
void export_kernels_reach(Reach *reach, const char *name, const char *arguments);
// Those of the notebook's flags that bear on device code and that source text cannot hold.
GPtrArray *export_kernels_flags(const ExportText *text);
// Adds a sentence for each part of `reach` whose value in the notebook the export lacks.
// `remedy` says what to do about a device variable.
void export_kernels_add_caveats(const Reach *reach, char *(*remedy)(const Item *variable),
                                GPtrArray *caveats);
// Writes the system's headers, and then the definitions. Other headers may come between the two,
// where no macro of the user's can harm them. With `ends_macros` none is left in force.
void export_kernels_write_includes(ExportText *text, const Reach *reach);
bool export_kernels_write_definitions(ExportText *text, Reach *reach, bool ends_macros, Error *err);
