#include "runtime/arrays/files/number_code.h"

bool number_code_read(const NumberCode *table, const char *code, Dataset *dataset, Error *err) {
    while (table->code && !g_str_equal(table->code, code))
        table++;
    dataset->scalar = table->scalar;
    dataset->is_complex = table->is_complex;
    return table->code ||
           error_set(err, ERROR_USAGE, "its type, %.40s, is not a kind of number that a device has",
                     code);
}

const char *number_code_of(const NumberCode *table, IcudaScalar scalar, bool is_complex) {
    while (table->code && (table->scalar != scalar || table->is_complex != is_complex))
        table++;
    return table->code;
}
