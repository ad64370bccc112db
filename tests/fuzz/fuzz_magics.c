// Cells that start with a magic, in a notebook that has something for each magic to name.
#include "tests/fuzz/sandbox.h"
#include "tests/fuzz/target.h"

static const char prelude[] = "#define N 8\n"
                              "struct T { float x; };\n"
                              "__global__ void k(float *a) { a[N] = 1; }\n"
                              "int n = 4;\n"
                              "%array float a[n][n]\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0 && (*data == '%' || *data == '!'))
        sandbox_play(prelude, data, size);
    return 0;
}
