// printer.h: tokens back to source text, with #line directives that keep their positions and with
// the macros that each piece needs.
#pragma once
#include "kernel/compile/compiler.h"
#include "kernel/source/cell/item.h"

typedef struct Printer Printer;

// Starts an empty `unit`. With `real_places`, file names and lines are the user's own, as __FILE__
// and __LINE__ need; otherwise the text is the same wherever its pieces were typed.
Printer *printer_new(Unit *unit, Side side, bool real_places);
void printer_free(Printer *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Printer, printer_free)
void unit_clear(Unit *unit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unit, unit_clear)

// Starts a piece that was typed at `at`, with exactly `macros` (Items; may be NULL) in force.
// Returns its position as two C++ arguments, `"file", line`, valid while the printer lives.
const char *printer_start(Printer *printer, const Token *at, const GPtrArray *macros);
// Undefines them, so that generated code after this is safe from them.
void printer_end_macros(Printer *printer);
void printer_tokens(Printer *printer, Span span);
// Around what a conditional gave to one side alone, in a unit that has both; else they do nothing.
void printer_open_side(Printer *printer, Side side);
void printer_close_side(Printer *printer, Side side);
// Generated code, on the current line.
void printer_code(Printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3);
// A generated directive.
void printer_line(Printer *printer, const char *text);
