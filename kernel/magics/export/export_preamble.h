// export_preamble.h: what a notebook takes for granted and an export must spell out: flags, headers
// and the helpers of runtime/include/export/.
#pragma once
#include "kernel/compile/flags.h"
#include "kernel/magics/export/export_text.h"

// `word` as a shell must be given it.
char *export_preamble_quote(const char *word);
// Whether a macro of this name is meant for the system's headers, which any other could only break.
bool export_preamble_steers_headers(const char *macro);
// The notebook's flags, taken apart. Free them with flags_free.
Flags *export_preamble_flags(const ExportText *text);
// Defines the macros of those flags that steer headers, or else the others, unless the export's own
// build does. `names` gets the name of each, unless it is NULL.
void export_preamble_define_flags(ExportText *text, bool steering, GPtrArray *names);
// Includes the headers that every cell has, but for those among `items`, which may be NULL.
void export_preamble_include_implied(ExportText *text, const GPtrArray *items);
// Inserts the text of a helper, such as "wait.h", at `at`.
bool export_preamble_insert_helper(GString *out, gsize at, const char *header, Error *err);
