// Cells, from their text to the units that the compilers would get.
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    sandbox_play("", data, size);
    return 0;
}
