// picture.h: what the picture formats share. A picture is [height][width][channel] samples, whose 1
// to 4 channels are grey, grey and alpha, RGB or RGBA. Samples of two bytes are big-endian.
#pragma once
#include "runtime/arrays/files/formats.h"

enum { PICTURE_MOST_CHANNELS = 4, PICTURE_MOST_SIDE = 1000000 };
#define PNM_BYTE_ORDER_MARK "\xef\xbb\xbf" // An editor may put one before a picture that is text.

typedef struct {
    uint64_t height, width;
    int channels, sample_bytes;
} PictureShape;

static inline uint64_t picture_row_bytes(PictureShape shape) {
    return shape.width * (uint64_t)shape.channels * (uint64_t)shape.sample_bytes;
}

// Reading

// A picture while it is decoded, into a mapped temporary file.
typedef struct {
    FILE *file; // The encoded picture. Borrowed.
    uint64_t file_bytes;
    int wanted_channels; // 0 if the file's own will do.
    PictureShape shape;
    FILE *spool;
    unsigned char *samples; // They start as zeros.
    size_t mapped_bytes;
} Picture;

// Calls picture_begin, and fills in the rows.
typedef bool PictureDecoder(Picture *picture, Error *err);

// Decodes the open `dataset`, and leaves it fitted to `wanted`.
bool picture_read(PictureDecoder *decode, Dataset *dataset, const Wanted *wanted, Error *err);
// Makes room for the samples, unless the file is smaller than `least_file_bytes`, the fewest that
// could encode them. That keeps a false header from costing much.
bool picture_begin(Picture *picture, PictureShape shape, uint64_t least_file_bytes, Error *err);
// Refuses a vast picture, for an encoding in which a small file may truly hold one.
bool picture_may_expand(PictureShape shape, Error *err);
unsigned char *picture_row(const Picture *picture, uint64_t y);
// Sets a UsageError for a picture that is damaged. Returns false.
bool picture_damaged(const char *detail, Error *err);

// Writing

// What a format can hold.
typedef struct {
    int channels_for[PICTURE_MOST_CHANNELS]; // For an array of 1, 2, 3 and 4 channels.
    uint64_t most_side;
    bool has_16_bits;
} PictureLimits;

// The shape that `view` has as a picture within `limits`.
bool picture_measure(const View *view, const PictureLimits *limits, PictureShape *shape,
                     Error *err);
// It may change the row.
typedef bool RowTaker(void *context, unsigned char *row, Error *err);
// Gives each row of `view` in the shape that was measured. Fails if that would lose anything.
bool picture_give_rows(const View *view, PictureShape shape, RowTaker *take, void *context,
                       Error *err);

PictureDecoder png_file_decode, jpeg_file_decode, bmp_decode, pnm_decode;
