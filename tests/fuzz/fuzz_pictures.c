// A PNG, JPEG, BMP, PGM or PPM picture, as its first bytes say.
#include <string.h>
#include <zlib.h>

#include "tests/fuzz/loads.h"

enum { PNG_SIGNATURE_BYTES = 8, PNG_FIELD_BYTES = 4, PNG_CHUNK_OVERHEAD = 3 * PNG_FIELD_BYTES };

// A fuzzer would never get a changed chunk past its checksum.
static void mend_checksums(uint8_t *png, size_t size) {
    for (size_t at = PNG_SIGNATURE_BYTES; at + PNG_CHUNK_OVERHEAD <= size;) {
        uint32_t length, sum;
        memcpy(&length, png + at, sizeof length);
        length = GUINT32_FROM_BE(length);
        if (length > size - at - PNG_CHUNK_OVERHEAD)
            return;
        sum = (uint32_t)crc32(0, png + at + PNG_FIELD_BYTES, PNG_FIELD_BYTES + length);
        sum = GUINT32_TO_BE(sum);
        at += PNG_CHUNK_OVERHEAD + length;
        memcpy(png + at - sizeof sum, &sum, sizeof sum);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *bytes = memcpy(g_malloc0(size + 1), data, size);
    if (g_str_has_prefix(bytes, "\x89PNG"))
        mend_checksums((uint8_t *)bytes, size);
    loads_try(bytes, size, ".png", "");
    return 0;
}
