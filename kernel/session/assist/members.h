// members.h: what may follow `.`, `->` or `::`. Types are followed by name, with no compiler.
#pragma once
#include "kernel/session/assist/reference.h"
#include "kernel/source/cell/scope.h"

// Adds new strings to `names`: the members that may follow `code`, which ends with such a sign.
void members_list(const Scope *scope, Reference *reference, Span code, GPtrArray *names);
