// host_warnings.h: warnings about a cell's host code, each given once for a line. Safe from any
// thread.
#pragma once
#include "runtime/base/running.h"

// False with checks off, and while timed code is repeated.
bool host_warnings_are_on(void);
// Whether they are on, and the code at `site` has had none of this kind in this cell. It is quick.
bool host_warning_is_due(ErrorKind kind, Site site);
// Prints it, unless `place`, which may be NULL, has had one of this kind.
void host_warning_give(ErrorKind kind, Site site, const char *place, const char *headline,
                       const char *advice);
