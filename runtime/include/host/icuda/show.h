// show.h: previews from code.
#pragma once
#include "operand.h"

namespace icuda {

// Previews `array`. Each call from the same line replaces the picture that the first one made, so a
// loop animates. `plot` is as in %show, or "" for what suits the array.
template <class T>
void show(const T &array, const char *plot = "", const char *file = __builtin_FILE(),
          int line = __builtin_LINE()) {
    icuda_show_frame(icuda::operand("", array), plot, {file, line, __builtin_addressof(array)});
}

template <size_t Count> void show_together(const IcudaOperand (&arrays)[Count], const char *plot) {
    icuda_show(arrays, Count, plot);
}

} // namespace icuda
