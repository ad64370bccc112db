// files.h: files that the user names in a magic.
#pragma once
#include "runtime/shared/error.h"

// `path` with a leading ~ as the home folder.
char *files_expand_home(const char *path);
// The file is as it was, or whole. It keeps its permissions, and a link stays a link.
bool files_write(const char *path, const char *text, bool appends, Error *err);
