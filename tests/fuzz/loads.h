// loads.h: loads a file into arrays of several types and shapes, all named "a". They lie on the
// host's heap, where a sanitizer knows their bounds.
#pragma once
#include "tests/fuzz/target.h"

// With no `ending`, it is tried as a table and as .bin. Some of the loads ask for `member`.
void loads_try(const void *bytes, size_t size, const char *ending, const char *member);
