// preview.h: gathers what the preview of an array shows.
#pragma once
#include "runtime/arrays/view.h"

// A view that spans more than this is summarised on its device, and only its corners are copied.
enum { PREVIEW_COPY_LIMIT_BYTES = 256 << 10 };

// For a view of host memory, or of device `ordinal`, which the caller has waited for. Gives
//     {"kind": "array", "name", "element": "float", "element_bytes", "shape": [...], "bytes",
//      "device", "column_major",
//      "values": lists of text, nested as the shape is, with null where some are left out,
//      "lanes": [{"min", "max", "mean": text, absent if none is finite, "nans", "infinities"}]}
// The last two are absent for an empty view and for structs.
json_t *preview_gather(const char *name, const View *view, int ordinal, Error *err);
