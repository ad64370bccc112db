// number_code.h: the names that file formats have for kinds of number.
#pragma once
#include "runtime/arrays/files/dataset.h"

// A table of them ends with a row that has no code.
typedef struct {
    const char *code;
    IcudaScalar scalar;
    bool is_complex;
} NumberCode;

// Sets the dataset's kind of number, or fails if the table lacks `code`.
bool number_code_read(const NumberCode *table, const char *code, Dataset *dataset, Error *err);
// NULL if the table has none.
const char *number_code_of(const NumberCode *table, IcudaScalar scalar, bool is_complex);
