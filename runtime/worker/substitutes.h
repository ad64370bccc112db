// substitutes.h: C library functions that work differently in a cell. Other libraries in the worker
// keep the real ones.
#pragma once
#include "runtime/worker/library.h"

void substitutes_apply(const Library *library);
