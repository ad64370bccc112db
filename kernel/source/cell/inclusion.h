// inclusion.h: puts the project's own headers in place of their #include lines, so that they are
// split between host and device like the cell itself.
#pragma once
#include "kernel/source/cell/item.h"
#include "runtime/shared/error.h"

// The header that an #include names, without its brackets or quotes; NULL if a macro names it.
char *inclusion_header_name(const Token *directive);

// A header is the project's if it is found beside the file that quotes it, in the working folder or
// in `folders` (NULL-terminated), where it is not a large library's. Its text is kept in `cell`.
// NULL on failure.
Tokens *inclusion_flatten(Cell *cell, Span span, const char *const *folders, Error *err);

// The name that `#ifndef NAME`, `#define NAME` at `token` guards, or NULL if that is not there.
const char *inclusion_guarded_name(Strings *strings, const Token *token);
bool inclusion_is_pragma_once(Strings *strings, const Token *token);
