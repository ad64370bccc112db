#include "runtime/arrays/files/picture.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/arrays/files/convert.h"
#include "runtime/arrays/files/download.h"

// Channels

enum { OPAQUE = -1 };

// The channel of a pixel of `from` channels that gives `channel` of one with `to`; or OPAQUE.
static int source_of(int channel, int from, int to) {
    if (to % 2 == 0 && channel == to - 1)
        return from % 2 == 0 ? from - 1 : OPAQUE;
    return from < 3 ? 0 : channel;
}

// Changes `count` pixels, from the end that lets `to` be `from`.
static void change_pixels(const unsigned char *from, int from_channels, unsigned char *to,
                          int to_channels, size_t sample_bytes, uint64_t count) {
    size_t from_bytes = (size_t)from_channels * sample_bytes;
    size_t to_bytes = (size_t)to_channels * sample_bytes;
    int sources[2 * PICTURE_MOST_CHANNELS]; // For each byte of a new pixel.
    for (size_t byte = 0; byte < to_bytes; byte++) {
        int channel = source_of((int)(byte / sample_bytes), from_channels, to_channels);
        sources[byte] =
            channel == OPAQUE ? OPAQUE : channel * (int)sample_bytes + (int)(byte % sample_bytes);
    }
    for (uint64_t step = 0; step < count; step++) {
        uint64_t at = to_bytes > from_bytes ? count - 1 - step : step;
        unsigned char pixel[G_N_ELEMENTS(sources)];
        for (size_t byte = 0; byte < to_bytes; byte++)
            pixel[byte] = sources[byte] == OPAQUE ? 0xff : from[at * from_bytes + sources[byte]];
        for (size_t byte = 0; byte < to_bytes; byte++)
            to[at * to_bytes + byte] = pixel[byte];
    }
}

// Whether the row would come back the same from a change to `channels`: what it would drop is an
// opaque alpha, or the green and blue of a grey.
static bool survives(const unsigned char *row, PictureShape shape, int channels) {
    if ((channels >= 3 || shape.channels < 3) && (channels % 2 == 0 || shape.channels % 2 == 1))
        return true;
    size_t size = (size_t)shape.sample_bytes;
    g_autofree unsigned char *copy = g_malloc(shape.width * PICTURE_MOST_CHANNELS * size);
    change_pixels(row, shape.channels, copy, channels, size, shape.width);
    change_pixels(copy, channels, copy, shape.channels, size, shape.width);
    return memcmp(copy, row, picture_row_bytes(shape)) == 0;
}

// Changes the samples in place, where there is room for the larger shape, unless that would lose
// something.
static bool change_channels(unsigned char *samples, PictureShape *shape, int channels) {
    if (channels == shape->channels)
        return true;
    for (uint64_t y = 0; y < shape->height; y++)
        if (!survives(samples + y * picture_row_bytes(*shape), *shape, channels))
            return false;
    change_pixels(samples, shape->channels, samples, channels, (size_t)shape->sample_bytes,
                  shape->height * shape->width);
    shape->channels = channels;
    return true;
}

// Reading

bool picture_damaged(const char *detail, Error *err) {
    return error_set(err, ERROR_USAGE, "the picture is damaged or cut short (%s)", detail);
}

bool picture_may_expand(PictureShape shape, Error *err) {
    const uint64_t most_pixels = 1 << 30; // As in OpenCV.
    return shape.height * shape.width <= most_pixels ||
           error_set(err, ERROR_USAGE,
                     "its %" PRIu64 " rows of %" PRIu64 " are more than the limit of %" PRIu64
                     " pixels",
                     shape.height, shape.width, most_pixels);
}

bool picture_begin(Picture *picture, PictureShape shape, uint64_t least_file_bytes, Error *err) {
    if (!shape.height || !shape.width || MAX(shape.height, shape.width) > PICTURE_MOST_SIDE)
        return error_set(err, ERROR_USAGE,
                         "a picture has 1 to %d rows and columns; this has %" PRIu64
                         " rows of %" PRIu64 " pixels",
                         PICTURE_MOST_SIDE, shape.height, shape.width);
    if (least_file_bytes > picture->file_bytes)
        return error_set(err, ERROR_USAGE,
                         "it is cut short: it cannot hold %" PRIu64 " rows of %" PRIu64 " pixels",
                         shape.height, shape.width);
    picture->shape = shape;
    shape.channels = MAX(shape.channels, picture->wanted_channels);
    size_t size = shape.height * picture_row_bytes(shape);
    if (!(picture->spool = dataset_spool(err)))
        return false;
    if (posix_fallocate(fileno(picture->spool), 0, (off_t)size) != 0)
        return spool_failure(err);
    void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(picture->spool), 0);
    if (map == MAP_FAILED)
        return file_failure(err);
    picture->samples = map;
    picture->mapped_bytes = size;
    return true;
}

unsigned char *picture_row(const Picture *picture, uint64_t y) {
    return picture->samples + y * picture_row_bytes(picture->shape);
}

static int wanted_channels(const Wanted *wanted) {
    if (wanted->element.lanes > 1)
        return wanted->is_complex ? 1 : wanted->element.lanes;
    if (wanted->rank == 3 && wanted->extents[2] <= PICTURE_MOST_CHANNELS)
        return (int)MAX(wanted->extents[2], 0);
    return wanted->rank == 2;
}

static void describe(Dataset *dataset, PictureShape shape) {
    dataset->is_swapped = shape.sample_bytes == 2;
    dataset->scalar = dataset->is_swapped ? ICUDA_U16 : ICUDA_U8;
    dataset->rank = shape.channels == 1 ? 2 : 3;
    memcpy(dataset->extents, (uint64_t[]){shape.height, shape.width, (uint64_t)shape.channels},
           3 * sizeof(uint64_t));
    dataset_pack(dataset, false);
}

bool picture_read(PictureDecoder *decode, Dataset *dataset, const Wanted *wanted, Error *err) {
    Picture picture = {dataset->file, dataset->file_bytes,
                       .wanted_channels = wanted_channels(wanted)};
    bool ok = decode(&picture, err);
    // If the channels must stay, the fit says how they differ from the array's.
    if (ok && picture.wanted_channels)
        change_channels(picture.samples, &picture.shape, picture.wanted_channels);
    if (picture.samples)
        munmap(picture.samples, picture.mapped_bytes);
    describe(dataset, picture.shape);
    ok = ok && dataset_adopt(dataset, g_steal_pointer(&picture.spool), err);
    g_clear_pointer(&picture.spool, fclose);
    return ok && dataset_fit(dataset, wanted, err);
}

// Writing

static uint64_t channels_of(const View *view) {
    return (uint64_t)view->element.lanes * (view->rank == 3 ? view->extents[2] : 1);
}

bool picture_measure(const View *view, const PictureLimits *limits, PictureShape *shape,
                     Error *err) {
    if (view->rank < 2 || view->rank > 3 || channels_of(view) > PICTURE_MOST_CHANNELS ||
        view_count(view) == 0 || MAX(view->extents[0], view->extents[1]) > limits->most_side) {
        g_autofree char *spelling = view_spell(view);
        return error_set(err, ERROR_USAGE,
                         "a picture has 1 to %" PRIu64
                         " rows and columns, and 1 to 4 channels; this is %s",
                         limits->most_side, spelling);
    }
    *shape = (PictureShape){view->extents[0], view->extents[1],
                            limits->channels_for[channels_of(view) - 1],
                            limits->has_16_bits && view->element.scalar == ICUDA_U16 ? 2 : 1};
    return true;
}

typedef struct {
    IcudaScalar from, to;
    PictureShape row_shape; // With the array's channels.
    int channels;           // The file's.
    unsigned char *row;
    size_t used;
    RowTaker *take;
    void *context;
} Rows;

static bool give_row(const Rows *rows, Error *err) {
    PictureShape shape = rows->row_shape;
    convert_byte_order(rows->to, (char *)rows->row, shape.width * (uint64_t)shape.channels);
    if (!change_channels(rows->row, &shape, rows->channels))
        return error_set(err, ERROR_USAGE,
                         "this format holds only %s, and the array's %d channels have more in "
                         "them; use .png",
                         rows->channels == 1 ? "opaque grey" : "opaque colours", shape.channels);
    return rows->take(rows->context, rows->row, err);
}

static bool add_sample(void *context, long double value, Error *err) {
    Rows *rows = context;
    if (!scalar_store(rows->to, value, rows->row + rows->used)) {
        g_autoptr(GString) text = g_string_new(NULL);
        scalar_append(text, rows->from, value);
        return error_set(err, ERROR_USAGE,
                         "the value %s does not fit a picture, which holds whole numbers from 0 to "
                         "255, or in PNG, PGM and PPM an unsigned short's",
                         text->str);
    }
    rows->used += scalar_size(rows->to);
    if (rows->used < picture_row_bytes(rows->row_shape))
        return true;
    rows->used = 0;
    return give_row(rows, err);
}

bool picture_give_rows(const View *view, PictureShape shape, RowTaker *take, void *context,
                       Error *err) {
    g_autofree unsigned char *row =
        g_malloc(shape.width * PICTURE_MOST_CHANNELS * (size_t)shape.sample_bytes);
    Rows rows = {.from = view->element.scalar,
                 .to = shape.sample_bytes == 2 ? ICUDA_U16 : ICUDA_U8,
                 .row_shape = {1, shape.width, (int)channels_of(view), shape.sample_bytes},
                 .channels = shape.channels,
                 .row = row,
                 .take = take,
                 .context = context};
    return download_numbers(view, add_sample, &rows, err);
}
