// export_loads.h: the arrays that an exported cell loaded. Each goes into a file of plain bytes
// beside the export, so that the program needs no reader for any format.
#pragma once
#include "kernel/magics/export/export_text.h"

// Writes the files of `cell`, and the statement that names them. `path` is the export's, and
// `files` gets each new file's path.
bool export_loads_write(ExportText *text, const Cell *cell, const char *path, GPtrArray *files,
                        Error *err);
