// preview.h: gathers the Preview of an array, and shows it.
#pragma once
#include "runtime/arrays/operand.h"
#include "runtime/shared/messages.h"

// The most cells that a picture has along an axis.
enum {
    PREVIEW_LINE_CELLS = 512,
    PREVIEW_HEAT_CELLS = 128,
    PREVIEW_IMAGE_CELLS = 256,
};

// One struct as "{id: 1, pos.x: 2}". NULL, with `err` clear, if its members cannot be found.
char *preview_members(const Element *element, uint64_t address, Error *err);
// `plot` is one of the four of a PreviewPicture, or "" for what suits the array.
// `frame` may be NULL.
bool preview_show(const Operand *operand, const char *plot, bool is_result, const char *frame,
                  Error *err);
