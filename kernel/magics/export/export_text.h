// export_text.h: a notebook's items as source for people to read, laid out as they were typed.
#pragma once
#include "kernel/notebook/notebook.h"

typedef struct {
    const Request *request;
    GString *out;
    const char *indent;
    Strings *strings;
    GPtrArray *macros; // Items that are defined at this point.
} ExportText;

// Indented, unless it is a directive.
void export_text_line(ExportText *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Defines the macros that `item` needs, and undefines those that would capture its names.
void export_text_prepare(ExportText *text, const Item *item);
// Does nothing if it is defined already.
void export_text_define(ExportText *text, Item *macro);
// `span` with its comments. What the kernel generated for `item` is made to stand alone.
const char *export_text_of(const ExportText *text, const Item *item, Span span);
// A line of `code`, under a condition if `item` exists on one side alone.
void export_text_guarded(ExportText *text, const Item *item, const char *code);
// The same inside its namespaces, and set apart if it is more than a line.
void export_text_definition(ExportText *text, const Item *item, const char *code);
