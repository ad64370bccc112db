// JPEG files, through libjpeg, whose error handler must not return. A picture comes out as grey or
// RGB, and turned as its EXIF orientation says, which libexif reads.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>
#include <libexif/exif-data.h>

#include "runtime/arrays/files/picture.h"
#include "runtime/base/running.h"

// Each scan of a progressive file is a pass over the whole picture, and may take a dozen bytes.
// All of such a picture is in memory until the last.
enum { MOST_SCANS = 100, MOST_MEMORY_GIB = 2, QUALITY = 95 };

// All that must outlast the jump.
typedef struct {
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf jump;
    Error *err;
    uint32_t orientation; // That of the first EXIF segment, or 0 before it.
} Guard;

static void on_error(j_common_ptr codec) {
    Guard *guard = codec->client_data;
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    int code = codec->err->msg_code;
    if (!codec->is_decompressor)
        file_failure(guard->err);
    else if (code == JERR_NO_BACKING_STORE)
        error_set(guard->err, ERROR_USAGE, "decoding it would pass the limit of %d GiB of memory",
                  MOST_MEMORY_GIB);
    else if (code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED)
        error_set(guard->err, ERROR_USAGE, "it is not an 8-bit lossy JPEG (%s)", message);
    else
        picture_damaged(message, guard->err);
    longjmp(guard->jump, 1);
}

// After any warning but these, libjpeg would make up pixels.
static void on_message(j_common_ptr codec, int level) {
    int code = codec->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        on_error(codec);
}

static struct jpeg_error_mgr *errors_of(Guard *guard) {
    jpeg_std_error(&guard->errors);
    guard->errors.error_exit = on_error;
    guard->errors.emit_message = on_message;
    return &guard->errors;
}

// Reading

static void on_progress(j_common_ptr codec) {
    Guard *guard = codec->client_data;
    if (((j_decompress_ptr)codec)->input_scan_number > MOST_SCANS)
        error_set(guard->err, ERROR_USAGE, "it has more than the limit of %d scans", MOST_SCANS);
    else if (running_may_continue(guard->err))
        return;
    longjmp(guard->jump, 1);
}

// 1, for upright, if the segment gives none.
static uint32_t find_orientation(const JOCTET *segment, unsigned size) {
    ExifData *exif = exif_data_new();
    exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(exif, segment, size);
    ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    ExifByteOrder order = exif_data_get_byte_order(exif);
    uint32_t orientation = 1;
    if (entry && entry->format == EXIF_FORMAT_SHORT)
        orientation = exif_get_short(entry->data, order);
    else if (entry && entry->format == EXIF_FORMAT_LONG)
        orientation = exif_get_long(entry->data, order);
    exif_data_unref(exif);
    return orientation;
}

static JOCTET next_byte(j_decompress_ptr codec) {
    if (codec->src->bytes_in_buffer == 0)
        codec->src->fill_input_buffer(codec);
    codec->src->bytes_in_buffer--;
    return *codec->src->next_input_byte++;
}

// jpeg_save_markers would keep them all, in a time that grows with the square of their count.
static boolean on_exif_marker(j_decompress_ptr codec) {
    Guard *guard = codec->client_data;
    size_t length = (size_t)next_byte(codec) << 8;
    length |= next_byte(codec); // It counts its own two bytes.
    JOCTET segment[UINT16_MAX];
    unsigned size = 0;
    for (; size + 2 < length; size++)
        segment[size] = next_byte(codec);
    if (!guard->orientation && size >= sizeof "Exif" && memcmp(segment, "Exif", sizeof "Exif") == 0)
        guard->orientation = find_orientation(segment, size);
    return true;
}

// The stored picture is reversed along these axes, and then transposed.
typedef struct {
    bool reverses_x, reverses_y, transposes;
} Turn;

static Turn turn_for(uint32_t orientation) {
    static const Turn turns[] = {
        [2] = {true, false, false}, [3] = {true, true, false}, [4] = {false, true, false},
        [5] = {false, false, true}, [6] = {false, true, true}, [7] = {true, true, true},
        [8] = {true, false, true},
    };
    return turns[orientation < G_N_ELEMENTS(turns) ? orientation : 1];
}

// Files have each ink inverted, as Photoshop writes it.
static void cmyk_to_rgb(JSAMPROW row, size_t width) {
    for (size_t x = 0; x < width; x++) {
        int light = row[4 * x + 3];
        for (size_t channel = 0; channel < 3; channel++)
            row[3 * x + channel] = (JSAMPLE)((row[4 * x + channel] * light + 127) / 255);
    }
}

static void place_row(const Picture *picture, Turn turn, const JSAMPLE *row, uint64_t y) {
    PictureShape shape = picture->shape;
    uint64_t width = turn.transposes ? shape.height : shape.width;
    uint64_t height = turn.transposes ? shape.width : shape.height;
    size_t size = (size_t)shape.channels;
    y = turn.reverses_y ? height - 1 - y : y;
    unsigned char *first = turn.transposes ? picture->samples + y * size : picture_row(picture, y);
    if (!turn.transposes && !turn.reverses_x) {
        memcpy(first, row, width * size);
        return;
    }
    size_t step = turn.transposes ? picture_row_bytes(shape) : size;
    for (uint64_t x = 0; x < width; x++)
        memcpy(first + (turn.reverses_x ? width - 1 - x : x) * step, row + x * size, size);
}

// Each block of each component takes a bit at least.
static uint64_t least_bytes(j_decompress_ptr codec) {
    uint64_t blocks = 0;
    for (int i = 0; i < codec->num_components; i++)
        blocks +=
            (uint64_t)codec->comp_info[i].width_in_blocks * codec->comp_info[i].height_in_blocks;
    return blocks / 8;
}

static bool decode(j_decompress_ptr codec, Picture *picture, Error *err) {
    jpeg_stdio_src(codec, picture->file);
    jpeg_set_marker_processor(codec, JPEG_APP0 + 1, on_exif_marker);
    codec->mem->max_memory_to_use = (long)MOST_MEMORY_GIB << 30;
    jpeg_read_header(codec, true);
    if (codec->out_color_space == JCS_UNKNOWN)
        return error_set(err, ERROR_USAGE, "its %d components are not grey, colour or CMYK",
                         codec->num_components);
    Turn turn = turn_for(((Guard *)codec->client_data)->orientation);
    JDIMENSION width = codec->image_width, height = codec->image_height;
    PictureShape shape = {turn.transposes ? width : height, turn.transposes ? height : width,
                          MIN(codec->num_components, 3), 1};
    if (!picture_may_expand(shape, err) || !picture_begin(picture, shape, least_bytes(codec), err))
        return false;
    jpeg_start_decompress(codec);
    JSAMPARRAY row = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE,
                                              width * (JDIMENSION)codec->output_components, 1);
    for (JDIMENSION y = 0; y < height; y++) {
        jpeg_read_scanlines(codec, row, 1);
        if (codec->out_color_space == JCS_CMYK)
            cmyk_to_rgb(*row, width);
        place_row(picture, turn, *row, y);
    }
    jpeg_finish_decompress(codec);
    return true;
}

static bool try_decode(j_decompress_ptr codec, Guard *guard, Picture *picture) {
    if (setjmp(guard->jump))
        return false;
    jpeg_create_decompress(codec);
    codec->progress = &guard->progress;
    return decode(codec, picture, guard->err);
}

bool jpeg_file_decode(Picture *picture, Error *err) {
    Guard guard = {.progress.progress_monitor = on_progress, .err = err};
    struct jpeg_decompress_struct codec = {.err = errors_of(&guard), .client_data = &guard};
    bool ok = try_decode(&codec, &guard, picture);
    jpeg_destroy_decompress(&codec);
    return ok;
}

// Writing. Each step catches the jump itself, as the frames above a row's own memory.

static bool write_start(j_compress_ptr codec, const PictureShape *shape, FILE *file) {
    if (setjmp(((Guard *)codec->client_data)->jump))
        return false;
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, file);
    codec->image_height = (JDIMENSION)shape->height;
    codec->image_width = (JDIMENSION)shape->width;
    codec->input_components = shape->channels;
    codec->in_color_space = shape->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, QUALITY, true);
    jpeg_start_compress(codec, true);
    return true;
}

static bool write_row(void *context, unsigned char *row, Error *err G_GNUC_UNUSED) {
    j_compress_ptr codec = context;
    if (setjmp(((Guard *)codec->client_data)->jump))
        return false;
    jpeg_write_scanlines(codec, &row, 1);
    if (codec->next_scanline == codec->image_height)
        jpeg_finish_compress(codec);
    return true;
}

bool jpeg_file_write(const Saving *saving, Error *err) {
    const View *view = &saving->arrays->view;
    Guard guard = {.err = err};
    struct jpeg_compress_struct codec = {.err = errors_of(&guard), .client_data = &guard};
    PictureLimits limits = {{1, 1, 3, 3}, JPEG_MAX_DIMENSION, false};
    PictureShape shape;
    bool ok = picture_measure(view, &limits, &shape, err) &&
              write_start(&codec, &shape, saving->file) &&
              picture_give_rows(view, shape, write_row, &codec, err);
    jpeg_destroy_compress(&codec);
    return ok;
}
