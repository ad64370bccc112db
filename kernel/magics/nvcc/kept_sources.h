// kept_sources.h: the sources and flags that an object or a program was built from, which nvcc's
// stand-in keeps in the file's last line.
#pragma once
#include <jansson.h>

#include "kernel/notebook/notebook.h"

// {"flags": [WORD], "files": [FILE], "is_cuda": BOOLEAN}, where a FILE has the
// members of a SourceFile, and the "macros" that it was compiled with.
json_t *kept_sources_new(void);
// Adds what follows a -D to `macros`, an object from each name to its whole definition.
void kept_sources_define(json_t *macros, const char *definition);
// Adds the file at `path`, and the project's headers that it includes, as they are now.
bool kept_sources_add(json_t *kept, const char *path, json_t *macros,
                      const char *const *include_folders, Error *err);
// Adds the files and flags of `other`. Fails if one file would have two meanings.
bool kept_sources_merge(json_t *kept, const json_t *other, Error *err);

bool kept_sources_append(const json_t *kept, const char *path, Error *err);
json_t *kept_sources_read(const char *path); // NULL if the file has none.
// Their text as one program's. The notebook gets their lines, to quote.
Tokens *kept_sources_join(Notebook *notebook, const json_t *kept, Strings *strings);
// Runs them as one program, and leaves the notebook with their flags.
bool kept_sources_run(const Request *request, const char *path, Error *err);
