// numbers.h: moves numbers from one type to another, and knows which do not fit.
#pragma once
#include "runtime/arrays/scalars.h"
#include "runtime/arrays/view.h"

// Writes `value`, rounded if `scalar` is floating-point. False if it overflows, or is not one of an
// integer type's values.
bool number_store(IcudaScalar scalar, long double value, void *to);
// What numbers `element` is made of, where that takes its name to tell: the library's complex
// classes are two. Sets `*is_complex` for those.
Element number_element(Element element, bool *is_complex);
