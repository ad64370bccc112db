// BMP files, whose numbers are little-endian. They are read here, as stb_image makes up pixels for
// a file that is cut short or has a short palette, and TurboJPEG refuses 1, 4 and 16 bits and
// alpha.
//
// file    = "BM" file-header info-header masks? palette? gap rows
// palette = (blue green red unused)*, with no fourth byte after OS/2's 12-byte info header
// rows    = from the bottom up, unless the height is negative. Each is padded to four bytes, or all
//           are run-length encoded:
// runs    = (count index | 0 0 (next row) | 0 1 (end) | 0 2 right up | 0 count indices padding)*
#include <string.h>

#include "runtime/arrays/files/picture.h"
#include "runtime/base/running.h"
#include "runtime/shared/numbers.h"

typedef struct {
    uint32_t file_bytes, reserved, rows_offset;
} FileHeader;

// Version 4. The earlier ones are its first fields, and the later one adds to it.
typedef struct {
    uint32_t size;
    int32_t width, height;
    uint16_t planes, bits;
    uint32_t compression, rows_bytes, pixels_per_metre[2], colours, important_colours;
    uint32_t masks[PICTURE_MOST_CHANNELS]; // Red, green, blue and alpha.
    uint32_t colour_space, calibration[12];
} InfoHeader;

enum { MAGIC_BYTES = 2, INFO_OFFSET = MAGIC_BYTES + sizeof(FileHeader), ROW_ALIGNMENT = 4 };
enum { OS2_INFO_BYTES = 12, PLAIN_INFO_BYTES = 40, MOST_INFO_BYTES = 124 };
enum { PLAIN = 0, RUNS_OF_8 = 1, RUNS_OF_4 = 2, MASKED = 3, MASKED_WITH_ALPHA = 6 };
enum { NEXT_ROW, END_OF_RUNS, MOVE };
enum { MOST_COLOURS = 256, LONGEST_RUN = 255, SRGB = 0x73524742 };

static const uint32_t byte_masks[] = {0xff0000, 0xff00, 0xff, 0xff000000};

static uint64_t stride_of(uint64_t width, unsigned bits) {
    return round_up(divide_up(width * bits, 8), ROW_ALIGNMENT);
}

// Reading

typedef struct {
    Picture *picture;
    FileHeader file;
    InfoHeader info;
    unsigned char palette[MOST_COLOURS][3]; // Red first.
    uint32_t colours;
} Bitmap;

static bool read_bytes(const Bitmap *bitmap, void *to, size_t size, Error *err) {
    return fread(to, 1, size, bitmap->picture->file) == size ||
           picture_damaged("it ends too soon", err);
}

static bool read_headers(Bitmap *bitmap, Error *err) {
    InfoHeader *info = &bitmap->info;
    unsigned char bytes[MOST_INFO_BYTES] = {0};
    if (!read_bytes(bitmap, bytes, MAGIC_BYTES, err) ||
        !read_bytes(bitmap, &bitmap->file, sizeof bitmap->file, err) ||
        !read_bytes(bitmap, bytes, sizeof info->size, err))
        return false;
    memcpy(&info->size, bytes, sizeof info->size);
    if (info->size != OS2_INFO_BYTES &&
        (info->size < PLAIN_INFO_BYTES || info->size > sizeof bytes))
        return picture_damaged("its header is of no known size", err);
    if (!read_bytes(bitmap, bytes + sizeof info->size, info->size - sizeof info->size, err))
        return false;
    memcpy(info, bytes, sizeof *info);
    if (info->size == OS2_INFO_BYTES) {
        uint16_t fields[4];
        memcpy(fields, bytes + sizeof info->size, sizeof fields);
        *info = (InfoHeader){OS2_INFO_BYTES, fields[0], fields[1], fields[2], .bits = fields[3]};
    }
    return true;
}

static bool has_runs(const InfoHeader *info) {
    return info->compression == RUNS_OF_8 || info->compression == RUNS_OF_4;
}

static bool check_encoding(const InfoHeader *info, Error *err) {
    unsigned bits = info->bits, method = info->compression;
    bool is_masked = method == MASKED || method == MASKED_WITH_ALPHA;
    return (method == PLAIN && (bits == 1 || bits == 2 || bits == 4 || bits == 8)) ||
           ((method == PLAIN || is_masked) && (bits == 16 || bits == 24 || bits == 32)) ||
           (method == RUNS_OF_8 && bits == 8) || (method == RUNS_OF_4 && bits == 4) ||
           error_set(err, ERROR_USAGE,
                     "a BMP picture with %u bits a pixel and compression %u is not supported", bits,
                     method);
}

// With no masks of its own a 32-bit picture has no alpha, and its fourth bytes are often zeros.
static bool read_masks(Bitmap *bitmap, Error *err) {
    static const uint32_t five_bit_masks[] = {0x7c00, 0x3e0, 0x1f};
    InfoHeader *info = &bitmap->info;
    if (info->compression == PLAIN) {
        memcpy(info->masks, info->bits == 16 ? five_bit_masks : byte_masks, sizeof five_bit_masks);
        info->masks[3] = 0;
    } else if (info->size == PLAIN_INFO_BYTES) {
        size_t count = info->compression == MASKED ? 3 : 4;
        if (!read_bytes(bitmap, info->masks, count * sizeof *info->masks, err))
            return false;
    }
    return (info->masks[0] && info->masks[1] && info->masks[2]) ||
           picture_damaged("a colour has no bits", err);
}

static bool read_palette(Bitmap *bitmap, Error *err) {
    const InfoHeader *info = &bitmap->info;
    uint32_t most = 1U << info->bits, start = INFO_OFFSET + info->size;
    uint32_t entry_bytes = info->size == OS2_INFO_BYTES ? 3 : 4;
    uint32_t room = (MAX(bitmap->file.rows_offset, start) - start) / entry_bytes;
    bitmap->colours = MIN(info->colours ? MIN(info->colours, most) : most, room);
    for (uint32_t i = 0; i < bitmap->colours; i++) {
        unsigned char entry[4];
        if (!read_bytes(bitmap, entry, entry_bytes, err))
            return false;
        memcpy(bitmap->palette[i], (unsigned char[]){entry[2], entry[1], entry[0]}, 3);
    }
    return true;
}

// BMP has no grey but a palette of greys.
static int channels_of(const Bitmap *bitmap) {
    if (bitmap->info.bits > 8)
        return bitmap->info.masks[3] ? 4 : 3;
    for (uint32_t i = 0; i < bitmap->colours; i++)
        if (memcmp(bitmap->palette[i], bitmap->palette[i] + 1, 2) != 0)
            return 3;
    return 1;
}

// The `place`th row in the file's order.
static unsigned char *row_at(const Bitmap *bitmap, uint64_t place) {
    const Picture *picture = bitmap->picture;
    return picture_row(picture,
                       bitmap->info.height < 0 ? place : picture->shape.height - 1 - place);
}

// Paints `count` pixels from `x` on. Those past the row's end are padding.
static bool paint_indices(const Bitmap *bitmap, const unsigned char *indices, uint64_t count,
                          uint64_t x, uint64_t place, Error *err) {
    PictureShape shape = bitmap->picture->shape;
    unsigned char *row = row_at(bitmap, place);
    unsigned bits = bitmap->info.bits;
    for (uint64_t bit = 0; bit < count * bits && x < shape.width; bit += bits, x++) {
        unsigned index = indices[bit / 8] >> (8 - bits - bit % 8) & ((1U << bits) - 1);
        if (index >= bitmap->colours)
            return picture_damaged("a pixel's colour is not in the palette", err);
        memcpy(row + x * (size_t)shape.channels, bitmap->palette[index], (size_t)shape.channels);
    }
    return true;
}

static void paint_masked(const Bitmap *bitmap, const unsigned char *pixels, uint64_t place) {
    PictureShape shape = bitmap->picture->shape;
    size_t size = bitmap->info.bits / 8;
    for (int channel = 0; channel < shape.channels; channel++) {
        uint32_t mask = bitmap->info.masks[channel];
        int shift = __builtin_ctz(mask);
        uint32_t full = mask >> shift | 1;
        unsigned char *to = row_at(bitmap, place) + channel;
        for (uint64_t x = 0; x < shape.width; x++, to += shape.channels) {
            uint32_t pixel; // The row has room after it, and the mask drops the next pixel's bytes.
            memcpy(&pixel, pixels + x * size, sizeof pixel);
            uint64_t value = (pixel & mask & UINT32_MAX >> (32 - 8 * size)) >> shift;
            *to = (unsigned char)(full == 255 ? value : value * 255 / full);
        }
    }
}

static bool read_rows(const Bitmap *bitmap, Error *err) {
    PictureShape shape = bitmap->picture->shape;
    size_t stride = stride_of(shape.width, bitmap->info.bits);
    g_autofree unsigned char *row = g_malloc0(stride + sizeof(uint32_t));
    for (uint64_t place = 0; place < shape.height; place++) {
        if (!running_may_continue(err) || !read_bytes(bitmap, row, stride, err))
            return false;
        if (bitmap->info.bits > 8)
            paint_masked(bitmap, row, place);
        else if (!paint_indices(bitmap, row, shape.width, 0, place, err))
            return false;
    }
    return true;
}

// Pixels that the runs skip have the palette's first colour.
static void paint_background(const Bitmap *bitmap) {
    const Picture *picture = bitmap->picture;
    size_t size = (size_t)picture->shape.channels;
    for (size_t at = 0; at < picture->shape.height * picture->shape.width; at++)
        memcpy(picture->samples + at * size, bitmap->palette[0], size);
}

static bool read_runs(const Bitmap *bitmap, Error *err) {
    paint_background(bitmap);
    unsigned char code[2], indices[LONGEST_RUN + 1];
    for (uint64_t x = 0, place = 0; place < bitmap->picture->shape.height;) {
        if (!running_may_continue(err) || !read_bytes(bitmap, code, sizeof code, err))
            return false;
        if (code[0] || code[1] > MOVE) {
            uint64_t count = code[0] ? code[0] : code[1];
            size_t size = round_up(divide_up(count * bitmap->info.bits, 8), 2);
            memset(indices, code[1], size);
            if ((!code[0] && !read_bytes(bitmap, indices, size, err)) ||
                !paint_indices(bitmap, indices, count, x, place, err))
                return false;
            x += count;
        } else if (code[1] == NEXT_ROW) {
            x = 0;
            place++;
        } else if (code[1] == END_OF_RUNS) {
            break;
        } else if (read_bytes(bitmap, code, sizeof code, err)) {
            x += code[0];
            place += code[1];
        } else {
            return false;
        }
    }
    return true;
}

bool bmp_decode(Picture *picture, Error *err) {
    Bitmap bitmap = {.picture = picture};
    const InfoHeader *info = &bitmap.info;
    if (!read_headers(&bitmap, err) || !check_encoding(info, err) ||
        !(info->bits > 8 ? read_masks : read_palette)(&bitmap, err))
        return false;
    if (info->width < 0)
        return picture_damaged("its width is negative", err);
    if (bitmap.file.rows_offset < ftell(picture->file))
        return picture_damaged("its rows start inside its header", err);
    PictureShape shape = {(uint64_t)ABS((int64_t)info->height), (uint64_t)info->width,
                          channels_of(&bitmap), 1};
    uint64_t least_bytes = has_runs(info) ? shape.height * shape.width / LONGEST_RUN
                                          : shape.height * stride_of(shape.width, info->bits);
    return (!has_runs(info) || picture_may_expand(shape, err)) &&
           picture_begin(picture, shape, least_bytes, err) &&
           (fseek(picture->file, bitmap.file.rows_offset, SEEK_SET) == 0 || file_failure(err)) &&
           (has_runs(info) ? read_runs : read_rows)(&bitmap, err);
}

// Writing

typedef struct {
    FILE *file;
    PictureShape shape;
} Writer;

static bool write_headers(const Writer *writer, Error *err) {
    PictureShape shape = writer->shape;
    bool has_alpha = shape.channels == 4;
    InfoHeader info = {.size = has_alpha ? sizeof info : PLAIN_INFO_BYTES,
                       .width = (int32_t)shape.width,
                       .height = (int32_t)shape.height,
                       .planes = 1,
                       .bits = (uint16_t)(8 * shape.channels),
                       .compression = has_alpha ? MASKED : PLAIN,
                       .colours = shape.channels == 1 ? MOST_COLOURS : 0,
                       .colour_space = SRGB};
    memcpy(info.masks, byte_masks, sizeof info.masks);
    uint32_t offset = INFO_OFFSET + info.size + info.colours * sizeof(uint32_t);
    uint64_t rows_bytes = shape.height * stride_of(shape.width, info.bits);
    if (rows_bytes > UINT32_MAX - offset)
        return error_set(err, ERROR_USAGE, "a BMP file holds less than 4 GiB");
    info.rows_bytes = (uint32_t)rows_bytes;
    fputs("BM", writer->file);
    fwrite(&(FileHeader){offset + info.rows_bytes, 0, offset}, sizeof(FileHeader), 1, writer->file);
    fwrite(&info, info.size, 1, writer->file);
    for (uint32_t grey = 0; grey < info.colours; grey++)
        fwrite(&(uint32_t){grey * 0x010101}, sizeof grey, 1, writer->file);
    return true;
}

static bool write_row(void *context, unsigned char *row, Error *err) {
    const Writer *writer = context;
    size_t bytes = picture_row_bytes(writer->shape), size = (size_t)writer->shape.channels;
    for (size_t at = 0; size >= 3 && at < bytes; at += size)
        memcpy(row + at, (unsigned char[]){row[at + 2], row[at + 1], row[at]}, 3);
    fwrite(row, bytes, 1, writer->file);
    fwrite("\0\0\0", 1, round_up(bytes, ROW_ALIGNMENT) - bytes, writer->file);
    return !ferror(writer->file) || file_failure(err);
}

bool bmp_write(const Saving *saving, Error *err) {
    const View *view = &saving->arrays->view;
    PictureLimits limits = {{1, 4, 3, 4}, PICTURE_MOST_SIDE, false};
    Writer writer = {.file = saving->file};
    if (!picture_measure(view, &limits, &writer.shape, err) || !write_headers(&writer, err))
        return false;
    View bottom_up = view_slice(view, 0, (int64_t)view->extents[0] - 1, -1, view->extents[0]);
    return picture_give_rows(&bottom_up, writer.shape, write_row, &writer, err);
}
