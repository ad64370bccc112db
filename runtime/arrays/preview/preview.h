// preview.h: gathers the Preview of an array, and shows it.
#pragma once
#include "runtime/arrays/operand.h"
#include "runtime/shared/messages.h"

// One struct as "{id: 1, pos.x: 2}". NULL, with `err` clear, if its members cannot be found.
char *preview_members(const Element *element, uint64_t address, Error *err);
// Arrays that can share a picture make one output, and others one each. `plot` is that of a
// PreviewPicture, or "" for what suits them. `frame` may be NULL.
bool preview_show(const Operand *operands, size_t count, const char *plot, bool is_result,
                  const char *frame, Error *err);
