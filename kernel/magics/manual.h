// manual.h: what docs/magics.md says of each magic. The page is part of the binary, and is the one
// source for %help, completion, inspection and the form that a misused magic shows.
#pragma once
#include <stddef.h>

// The strings are Markdown, and last as long as the process.
typedef struct {
    const char *name; // With its `%` or `%%`; `!` for a shell line.
    const char *usage, *summary;
    const char *group; // The title that it stands under.
    const char *entry; // All that is said of it, and of the magics that share its heading.
} ManualForm;

// In the page's order. NULL past the last.
const ManualForm *manual_at(size_t index);
// NULL if the page has no such magic.
const ManualForm *manual_find(const char *name);
// A summary or an entry as plain text, which the caller frees.
char *manual_plain_text(const char *markdown);
