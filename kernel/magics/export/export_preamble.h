// export_preamble.h: what a notebook takes for granted and its export must spell out: flags,
// headers and the helpers behind its magics. `definitions` are the items of export_definitions.h.
#pragma once
#include "kernel/magics/export/export_text.h"

// The shell's command that builds the export in its own folder, with the notebook's `flags`.
char *export_preamble_command(const char *path, const char *const *flags,
                              const GPtrArray *definitions);
// The macros of the notebook's flags, then the includes.
void export_preamble_write(ExportText *text, const GPtrArray *definitions);
// Inserts at `at` the helpers that the finished text calls, from runtime/include/export/.
bool export_preamble_insert_support(GString *out, gsize at, Error *err);
