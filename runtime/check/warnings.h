// warnings.h: each kind of warning comes once for a line in a cell. Safe from any thread.
#pragma once
#include "runtime/base/running.h"

// False with checks off, and while timed code is repeated.
bool warnings_are_on(void);
// Whether they are on, and the code at `site` has had none of this kind in this cell. It is quick.
bool warnings_is_due(ErrorKind kind, Site site);
// False if `place`, which may be NULL, has had one of this kind. It now has. `site` may be 0.
bool warnings_claim(ErrorKind kind, Site site, const char *place);
// Shows one about host code, if it can claim it.
void warnings_give(ErrorKind kind, Site site, const char *place, const char *headline,
                   const char *advice);
