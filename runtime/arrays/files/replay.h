// replay.h: a load done again for %export, into a file of the array's bytes.
#pragma once
#include "runtime/arrays/files/dataset.h"

// Tells the kernel process of a load that has succeeded: a "file_loaded" request, with the array's
// "name", its "shape", the "path" as the cell gave it, and what replay_load needs. `file` is that
// path as it was opened.
void replay_note(const char *name, const char *path, const char *file, const Wanted *wanted,
                 const Dataset *dataset);
// Serves {"load": that request, "to": a .bin file}. Fails if the file has changed since.
json_t *replay_load(const json_t *request, Error *err);
