// members.h: choosing one array in a file of several.
#pragma once
#include "runtime/arrays/files/dataset.h"

// Finds which of `names`, the arrays in a file of several, is wanted. A failure lists them.
bool members_choose(const GPtrArray *names, const Wanted *wanted, guint *index, Error *err);
