// prelude.h: the text that all native code starts with.
#pragma once
#include <stdbool.h>

const char *prelude_text(void);
// Whether it defines all that `expression` calls.
bool prelude_serves(const char *expression);
