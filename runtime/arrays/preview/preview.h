// preview.h: gathers what the preview of an array shows. The kernel process renders it.
//
// preview = {"kind": "array", "name", "element": "float", "element_bytes", "shape": [...], "bytes",
//            "device": its number, or -1 for host memory, "column_major",
//            "pitch": bytes from row to row, only for pitched memory,
//            "values": lists of text, nested as the shape is, with null where some are left out,
//            "lanes": [lane], "lanes_left_out": how many more a large struct has, if any,
//            "picture": picture, "bytes_to_host": what making it copied from a device,
//            "frame": only from icuda::show; a later preview with this text replaces this one}
// "values" and "lanes" are absent for an empty array and for a type whose members are unknown;
// "picture" is absent then too, and where nothing is finite to draw a histogram of.
//
// lane = {"name": "" for plain numbers, else ".x", ".real", ".pos.x" or ".w[2]",
//         "min", "max", "mean", "sum": text, of the finite values; absent if there is none,
//         "nans", "infinities": counts,
//         "first_nan", "first_infinity": an index for each dimension; absent if the count is 0}
//
// picture = {"plot": "line", "heat", "hist" or "image", "asked": whether the user named the plot,
//            "of": "" or which part is drawn, as ".x" or "all 5 planes of dimension 0, overlaid",
//            "rows", "columns": how many cells; one row for a line and a histogram,
//            "y", "x": axis, for a heat map and an image; a line has "x" alone; and by plot:
//   line, heat  "low", "high": base64 of rows * columns doubles, row by row: the least and greatest
//               finite value in each cell, or NaN if it has none; "flags": base64 of a byte of
//               PREVIEW_HAS_ bits for each cell; "min", "max", "mean": numbers, over all the cells
//   hist        "counts": [...], of equal bins from the number "min" to the number "max"
//   image       "channels": 1, 3 or 4; "pixels": base64 of rows * columns * channels bytes}
// axis = {"dimension": which of the array's, "length": how many places it has}. Place p falls in
// cell p * cells / length, so each cell is one element unless the array is larger than the picture.
#pragma once
#include "runtime/arrays/operand.h"
#include "runtime/shared/messages.h"

// The most cells that a picture has along an axis.
enum {
    PREVIEW_LINE_CELLS = 512,
    PREVIEW_HEAT_CELLS = 128,
    PREVIEW_IMAGE_CELLS = 256,
    PREVIEW_BINS = 64,
};

// One struct as "{id: 1, pos.x: 2}". NULL, with `err` clear, if its members cannot be found.
char *preview_members(const Element *element, uint64_t address, Error *err);
// `plot` is one of the four, or "" for what suits the array.
json_t *preview_gather(const Operand *operand, const char *plot, Error *err);
