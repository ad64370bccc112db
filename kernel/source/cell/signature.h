// signature.h: what tells one overload or specialisation from another.
#pragma once
#include "kernel/source/cell/scope.h"

// Equal for two declarations of one function or specialisation, whatever their parameters are
// called, and however their types are spelled as far as the notebook's aliases tell.
char *signature_of(const Scope *scope, const Declaration *declaration);
// Whether every call of one of two functions could as well be a call of the other.
bool signatures_clash(const Scope *scope, const Declaration *a, const Declaration *b);
bool signature_has_defaults(const Declaration *function);
bool signature_is_specialisation(const Declaration *declaration);
