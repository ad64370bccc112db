// export.h: the notebook as one file for nvcc. Its definitions come first, and the steps that it
// has run make up `main`.
#pragma once
#include "kernel/notebook/journal.h"

// How every kind of export starts.
#define EXPORT_HEADING "// Exported from a notebook."

typedef struct {
    GString *source;
    char *command;         // That builds it; for a header, the flags that such a command needs.
    GPtrArray *data_files; // The paths of those that it reads, written beside it; may be NULL.
    GPtrArray *caveats;    // Sentences on where it cannot do what the notebook did.
} Export;

// Makes the source for `path`, which is the caller's to write. Clear `export` whatever this
// returns.
bool export_make(Export *export, const Request *request, const char *path, Error *err);
void export_clear(Export *export);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Export, export_clear)
