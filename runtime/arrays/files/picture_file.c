// A picture's first bytes choose its decoder, as many a ".jpg" from the web is a PNG.
#include <string.h>

#include "runtime/arrays/files/picture.h"

static const struct {
    const char *start;
    PictureDecoder *decode;
} decoders[] = {
    {"\x89PNG", png_file_decode},
    {"\xff\xd8", jpeg_file_decode},
    {"BM", bmp_decode},
    {"P", pnm_decode},
    {PNM_BYTE_ORDER_MARK, pnm_decode},
};

bool picture_file_read(const FileFormat *format G_GNUC_UNUSED, Dataset *dataset,
                       const Wanted *wanted, Error *err) {
    char start[8] = "";
    start[fread(start, 1, sizeof start - 1, dataset->file)] = '\0';
    rewind(dataset->file);
    for (size_t i = 0; i < G_N_ELEMENTS(decoders); i++)
        if (g_str_has_prefix(start, decoders[i].start))
            return picture_read(decoders[i].decode, dataset, wanted, err);
    return error_set(err, ERROR_USAGE,
                     "it does not start as a PNG, JPEG, BMP, PGM or PPM picture does");
}
