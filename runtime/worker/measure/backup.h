// backup.h: a copy of the user's memory in a file, from which a later worker can put it back.
#pragma once
#include "runtime/shared/error.h"

// Saves every array, and the host variables in `variables`, an array of their records. Returns a
// description of the copy for backup_restore, or NULL.
json_t *backup_save(const char *path, const json_t *variables, Error *err);
// Puts back whatever of it still exists.
bool backup_restore(const json_t *backup, Error *err);
