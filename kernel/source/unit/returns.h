// returns.h: a `return` among top-level statements, which ends the cell as `exit` does. Their
// function needs a type that suits it.
#pragma once
#include "kernel/source/unit/reach.h"

// Where a function has several kinds, the greatest decides. Some may belong to lambdas, which costs
// nothing unless it hides a `return` with a value, and that is then a compile error.
typedef enum { RETURNS_NEVER, RETURNS_STATUS, RETURNS_BARE } Returns;

// Of a statement and the macros that it uses.
Returns returns_find(const Part *statement);
