// PNG files, through libpng, which reports an error by a longjmp.
#include <png.h>

#include "runtime/arrays/files/picture.h"
#include "runtime/base/running.h"

static void on_error(png_structp png, const char *message) {
    picture_damaged(message, png_get_error_ptr(png));
    png_longjmp(png, 1);
}

static void on_warning(png_structp png G_GNUC_UNUSED, const char *message G_GNUC_UNUSED) {}

static bool decode(png_structp png, png_infop info, Picture *picture, Error *err) {
    png_init_io(png, picture->file);
    png_read_info(png, info);
    uint64_t height = png_get_image_height(png, info);
    uint64_t least_bytes = height * png_get_rowbytes(png, info) / DEFLATE_BEST_RATIO;
    png_set_expand(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    PictureShape shape = {height, png_get_image_width(png, info), png_get_channels(png, info),
                          png_get_bit_depth(png, info) / 8};
    if (!picture_begin(picture, shape, least_bytes, err))
        return false;
    for (uint64_t row = 0; row < height * (uint64_t)passes; row++) {
        if (!running_may_continue(err))
            return false;
        png_read_row(png, picture_row(picture, row % height), NULL);
    }
    png_read_end(png, NULL);
    return true;
}

static bool try_decode(png_structp png, png_infop info, Picture *picture, Error *err) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    return decode(png, info, picture, err);
}

bool png_file_decode(Picture *picture, Error *err) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = try_decode(png, info, picture, err);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

// Each step of writing catches the jump itself, as the frames above a row's own memory.

static bool write_start(png_structp png, png_infop info, const PictureShape *shape, FILE *file) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, file);
    png_set_IHDR(png, info, (png_uint_32)shape->width, (png_uint_32)shape->height,
                 8 * shape->sample_bytes, colour_types[shape->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    return true;
}

static bool write_row(void *png, unsigned char *row, Error *err) {
    if (setjmp(png_jmpbuf(png)))
        return file_failure(err);
    png_write_row(png, row);
    return true;
}

static bool write_end(png_structp png) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_write_end(png, NULL);
    return true;
}

bool png_file_write(const Saving *saving, Error *err) {
    const View *view = &saving->arrays->view;
    PictureShape shape;
    if (!picture_measure(view, &(PictureLimits){{1, 2, 3, 4}, PICTURE_MOST_SIDE, true}, &shape,
                         err))
        return false;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = (write_start(png, info, &shape, saving->file) || file_failure(err)) &&
              picture_give_rows(view, shape, write_row, png, err) &&
              (write_end(png) || file_failure(err));
    png_destroy_write_struct(&png, &info);
    return ok;
}
