// kept_sources.h: the sources and flags that an object or a program was built from, which nvcc's
// stand-in keeps in the file's last line.
#pragma once
#include <jansson.h>

#include "kernel/notebook/notebook.h"

// {"flags": [WORD], "macros": TEXT, "files": [FILE], "is_cuda": BOOLEAN}, where a FILE has the
// members of a SourceFile.
json_t *kept_sources_new(void);
// Adds the file at `path`, and the project's headers that it includes, as they are now.
bool kept_sources_add(json_t *kept, const char *path, const char *const *include_folders,
                      Error *err);
// Adds the files and flags of `other`. Fails if the two were compiled with different macros.
bool kept_sources_merge(json_t *kept, const json_t *other, Error *err);

bool kept_sources_append(const json_t *kept, const char *path, Error *err);
json_t *kept_sources_read(const char *path); // NULL if the file has none.
// Runs them as one program, and leaves the notebook with their flags.
bool kept_sources_run(const Request *request, const char *path, Error *err);
