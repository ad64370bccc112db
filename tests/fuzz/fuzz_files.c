// A .npy file, if its first bytes say so; anything else is tried as a table and as .bin.
#include <stdbool.h>
#include <string.h>

#include "tests/fuzz/loads.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char magic[] = "\x93NUMPY";
    bool is_npy = size >= strlen(magic) && memcmp(data, magic, strlen(magic)) == 0;
    loads_try(data, size, is_npy ? ".npy" : NULL, "");
    return 0;
}
