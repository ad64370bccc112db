// numeral.h: a number as a table spells it, read the same way in any locale.
#pragma once
#include <stdbool.h>

#include "runtime/include/host/icuda/abi.h"

// Reads all of `text`, whose decimal mark is `mark` ('.' or ','); the other may group thousands.
// The value is rounded once, for `scalar`, but is finite unless the text says otherwise.
bool numeral_read(const char *text, char mark, IcudaScalar scalar, long double *value);
// With either mark.
bool numeral_is_number(const char *text);
