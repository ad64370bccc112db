// library.h: large libraries of headers under -I, such as CUTLASS. They are not split like a
// project's own headers: their #include lines stay, and nvcc reads them.
//
// A library is known by the first word in its headers' names, which is by custom its namespace
// too and, in capitals, the start of its macros' names.
#pragma once
#include "kernel/source/cell/scope.h"

// Whether the header `name`, which is at `path` in one of `folders` (NULL-terminated), is such a
// library's.
bool library_has_header(const char *const *folders, const char *name, const char *path);
// A new array of the #include items in `scope`, which may be NULL, that name such a header.
GPtrArray *library_list_includes(const Scope *scope);
// Whether `name` is the namespace of a library that `scope` includes, or one of its macros.
bool library_owns_name(const Scope *scope, const char *name);
