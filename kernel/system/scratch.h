// scratch.h: private folders for work in progress. They go with the kernel, however it ends.
#pragma once
#include "runtime/shared/error.h"

// A new folder of mode 0700 in `parent`, or with NULL in the temporary folder.
char *scratch_make(const char *parent, Error *err);
// nvcc hands its paths to a shell without escaping them. This folder's real path has only
// characters that mean nothing there. It is in `preferred` (or NULL) if that is such a path.
char *scratch_make_plain(const char *preferred, Error *err);
void scratch_remove(char *folder); // Frees `folder` too. Accepts NULL.

// Writes `text` as the file `name` in `folder`, and returns its path.
char *scratch_write(const char *folder, const char *name, const char *text, Error *err);
// Writes a file at `path`, which is in a scratch folder.
bool scratch_write_bytes(const char *path, const char *bytes, size_t size, Error *err);
// Whether the disk has next to no room. Accepts NULL.
bool scratch_is_full(const char *folder);
// Reports that `folder` cannot be written, for the errno `cause`, and how to choose another.
bool scratch_report(const char *folder, int cause, Error *err);
