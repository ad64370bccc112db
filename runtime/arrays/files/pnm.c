// PGM and PPM files. They are read here, as libnetpbm has a part under the GPL, TurboJPEG rescales
// the samples, and stb_image reads no ASCII and swaps the bytes of 16-bit samples.
//
// file    = magic width height maximum samples
// magic   = "P2" or "P5" for grey, "P3" or "P6" for RGB
// samples = after "P2" and "P3", numbers; else one space, then bytes, or pairs if maximum > 255
//
// Numbers are decimal, with spaces and comments, from "#" to the end of the line, between them.
#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/files/picture.h"
#include "runtime/base/running.h"

// The next character, where a comment counts as the line's end.
static int next_character(FILE *file) {
    int character = getc_unlocked(file);
    if (character == '#')
        while (character != '\n' && character != '\r' && character != EOF)
            character = getc_unlocked(file);
    return character;
}

static int skip_spaces(FILE *file) {
    int character = next_character(file);
    while (g_ascii_isspace(character))
        character = next_character(file);
    return character;
}

// Takes the space after it too.
static bool read_number(FILE *file, uint64_t *number, Error *err) {
    int character = skip_spaces(file);
    if (character == EOF)
        return picture_damaged("it ends before its last number", err);
    for (*number = 0; g_ascii_isdigit(character) && *number <= UINT32_MAX;
         character = next_character(file))
        *number = 10 * *number + (uint64_t)(character - '0');
    return character == EOF || g_ascii_isspace(character) ||
           error_set(err, ERROR_USAGE,
                     "the picture is damaged: byte %ld is not part of a size or a sample",
                     ftell(file));
}

static bool check_sample(uint64_t sample, uint64_t maximum, uint64_t y, Error *err) {
    return sample <= maximum || error_set(err, ERROR_USAGE,
                                          "the sample %" PRIu64 ", in row %" PRIu64
                                          ", is above the header's maximum of %" PRIu64,
                                          sample, y, maximum);
}

static bool read_text_row(const Picture *picture, uint64_t y, uint64_t maximum, Error *err) {
    unsigned char *to = picture_row(picture, y), *end = picture_row(picture, y + 1);
    for (uint64_t sample = 0; to < end;) {
        if (!read_number(picture->file, &sample, err) || !check_sample(sample, maximum, y, err))
            return false;
        if (picture->shape.sample_bytes == 2)
            *to++ = (unsigned char)(sample >> 8);
        *to++ = (unsigned char)sample;
    }
    return true;
}

static bool read_binary_row(const Picture *picture, uint64_t y, uint64_t maximum, Error *err) {
    unsigned char *row = picture_row(picture, y);
    size_t bytes = picture_row_bytes(picture->shape), size = (size_t)picture->shape.sample_bytes;
    if (!fread(row, bytes, 1, picture->file))
        return picture_damaged("it ends before its last row", err);
    for (size_t at = 0; maximum != UINT8_MAX && maximum != UINT16_MAX && at < bytes; at += size)
        if (!check_sample(size == 2 ? row[at] << 8 | row[at + 1] : row[at], maximum, y, err))
            return false;
    return true;
}

// A program on Windows may end the header with "\r\n", which leaves the file one byte too long.
static void skip_line_feed(const Picture *picture, uint64_t sample_bytes) {
    long start = ftell(picture->file);
    char end[2];
    if ((uint64_t)start + 1 + sample_bytes != picture->file_bytes)
        return;
    fseek(picture->file, -1, SEEK_CUR);
    if (!fread(end, sizeof end, 1, picture->file) || memcmp(end, "\r\n", sizeof end) != 0)
        fseek(picture->file, start, SEEK_SET);
}

// The digit after the "P", or 0.
static int read_kind(FILE *file) {
    int character = getc(file);
    for (const char *mark = PNM_BYTE_ORDER_MARK; *mark && character == (unsigned char)*mark; mark++)
        character = getc(file);
    int kind = character == 'P' ? getc(file) : 0;
    return kind == '2' || kind == '3' || kind == '5' || kind == '6' ? kind : 0;
}

bool pnm_decode(Picture *picture, Error *err) {
    FILE *file = picture->file;
    int kind = read_kind(file);
    if (!kind)
        return error_set(err, ERROR_USAGE,
                         "it does not start with P2, P3, P5 or P6, as PGM and PPM pictures do");
    PictureShape shape = {.channels = kind == '2' || kind == '5' ? 1 : 3};
    uint64_t maximum = 0;
    if (!read_number(file, &shape.width, err) || !read_number(file, &shape.height, err) ||
        !read_number(file, &maximum, err))
        return false;
    if (maximum == 0 || maximum > UINT16_MAX)
        return picture_damaged("its maximum is not from 1 to 65535", err);
    shape.sample_bytes = maximum > UINT8_MAX ? 2 : 1;
    uint64_t bytes = shape.height * picture_row_bytes(shape); // Text takes no fewer.
    if (!picture_begin(picture, shape, bytes, err))
        return false;
    bool is_text = kind < '5';
    if (!is_text)
        skip_line_feed(picture, bytes);
    for (uint64_t y = 0; y < shape.height; y++)
        if (!running_may_continue(err) ||
            !(is_text ? read_text_row : read_binary_row)(picture, y, maximum, err))
            return false;
    return !is_text || !g_ascii_isdigit(skip_spaces(file)) ||
           picture_damaged("it has more samples than its header says", err);
}

typedef struct {
    FILE *file;
    size_t row_bytes;
} Writer;

static bool write_row(void *context, unsigned char *row, Error *err) {
    const Writer *writer = context;
    return fwrite(row, writer->row_bytes, 1, writer->file) || file_failure(err);
}

static bool write_picture(const Saving *saving, int channels, Error *err) {
    const View *view = &saving->arrays->view;
    PictureLimits limits = {{channels, channels, channels, channels}, PICTURE_MOST_SIDE, true};
    PictureShape shape;
    if (!picture_measure(view, &limits, &shape, err))
        return false;
    fprintf(saving->file, "P%d\n%" PRIu64 " %" PRIu64 "\n%d\n", channels == 1 ? 5 : 6, shape.width,
            shape.height, shape.sample_bytes == 2 ? UINT16_MAX : UINT8_MAX);
    Writer writer = {saving->file, picture_row_bytes(shape)};
    return picture_give_rows(view, shape, write_row, &writer, err);
}

bool pgm_write(const Saving *saving, Error *err) {
    return write_picture(saving, 1, err);
}

bool ppm_write(const Saving *saving, Error *err) {
    return write_picture(saving, 3, err);
}
