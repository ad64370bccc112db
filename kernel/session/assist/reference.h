// reference.h: CUDA's names, read from the installed toolkit's headers.
#pragma once
#include "kernel/compile/toolkit.h"
#include "kernel/source/cell/scope.h"

typedef struct Reference Reference;

typedef struct {
    GString *declarations; // One line for each overload.
    const char *comment;   // Inside its documentation comment, or NULL.
    const Token *body;     // A struct's `{`, or NULL.
} ReferenceEntry;

// Borrows `toolkit`. The headers are read at the first question.
Reference *reference_new(const Toolkit *toolkit);
void reference_free(Reference *reference);

// Adds, for good, the names of the toolkit's header that an #include names, and of those that it
// includes. Any other header is passed over.
void reference_include(Reference *reference, const Token *directive);
void reference_include_all(Reference *reference, const Scope *scope);

// Borrowed: from each name to its ReferenceEntry.
GHashTable *reference_entries(Reference *reference);
// The declarations, then the comment as plain text.
char *reference_describe(const ReferenceEntry *entry);
