// A .safetensors file, as it is and with the header's length mended, which lets a header grow.
#include <string.h>

#include "tests/fuzz/loads.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    loads_try(data, size, ".safetensors", "b");
    uint64_t length;
    const uint8_t *end =
        size > sizeof length ? memmem(data + sizeof length, size - sizeof length, "}}", 2) : NULL;
    if (!end)
        return 0;
    for (end += 2; end < data + size && *end == ' ';)
        end++;
    length = (uint64_t)(end - data) - sizeof length;
    g_autofree char *mended = g_memdup2(data, size);
    memcpy(mended, &length, sizeof length);
    if (memcmp(mended, data, sizeof length) != 0)
        loads_try(mended, size, ".safetensors", "b");
    return 0;
}
