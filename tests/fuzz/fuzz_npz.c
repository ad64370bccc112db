// A .npz file.
#include "tests/fuzz/loads.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    loads_try(data, size, ".npz", "b");
    return 0;
}
