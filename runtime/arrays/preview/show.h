// show.h: sends displays to the kernel process, which renders them.
#pragma once
#include "runtime/shared/error.h"

// Shows the timing table of the launches since the last one, if there were any.
bool show_launches(Error *err);
// Takes `display`, which has its "kind", and shows it as the cell's result, after the timing table.
bool show_result(json_t *display, Error *err);
// The same in the middle of a cell, where the timing table is not yet due.
bool show_display(json_t *display, Error *err);
// The same in place of the last display under that name.
bool show_in_place(json_t *display, const char *frame, Error *err);
bool show_text(const char *text, Error *err); // A result that is text alone.
