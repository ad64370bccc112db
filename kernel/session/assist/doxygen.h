// doxygen.h: the documentation comments of NVIDIA's headers, made readable.
#pragma once

// `comment` is what lies between `/**` and `*/`. Formulas are written with Unicode's symbols.
char *doxygen_as_text(const char *comment);
