// PNG files, as [height][width] or [height][width][channel] samples, which are never rescaled.
#include <fcntl.h>
#include <inttypes.h>
#include <png.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/arrays/files/download.h"
#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/scalars.h"
#include "runtime/base/running.h"

enum { DEFLATE_BEST_RATIO = 1032 };

// All that must outlast libpng's longjmp.
typedef struct {
    png_structp png;
    png_infop info;
    FILE *spool;
    unsigned char *samples; // Reading: the mapped spool. Writing: one row.
    size_t size, used;
    IcudaScalar from, to;
} Codec;

static void on_error(png_structp png, const char *message) {
    error_set(png_get_error_ptr(png), ERROR_USAGE, "the picture is damaged or cut short (%s)",
              message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png G_GNUC_UNUSED, const char *message G_GNUC_UNUSED) {}

// 0 if the file's own will do.
static int64_t wanted_channels(const Wanted *wanted) {
    if (wanted->element.lanes > 1)
        return wanted->is_complex ? 1 : wanted->element.lanes;
    return wanted->rank == 3 ? MAX(wanted->extents[2], 0) : wanted->rank == 2;
}

static void widen_channels(png_structp png, int64_t channels) {
    png_set_expand(png);
    if (channels >= 3)
        png_set_gray_to_rgb(png);
    if (channels == 2 || channels == 4)
        png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
}

static bool map_spool(Codec *codec, Error *err) {
    if (!(codec->spool = dataset_spool(err)))
        return false;
    if (posix_fallocate(fileno(codec->spool), 0, (off_t)codec->size) != 0)
        return error_set(err, ERROR_USAGE, "there is no room to decode it in %s", g_get_tmp_dir());
    void *map =
        mmap(NULL, codec->size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(codec->spool), 0);
    codec->samples = map == MAP_FAILED ? NULL : map;
    return codec->samples || file_failure(err);
}

static bool decode(Codec *codec, Dataset *dataset, const Wanted *wanted, Error *err) {
    png_structp png = codec->png;
    png_init_io(png, dataset->file);
    png_read_info(png, codec->info);
    uint64_t height = png_get_image_height(png, codec->info);
    uint64_t width = png_get_image_width(png, codec->info);
    if (height * png_get_rowbytes(png, codec->info) / DEFLATE_BEST_RATIO > dataset->file_bytes)
        return error_set(err, ERROR_USAGE,
                         "it is cut short: it cannot hold %" PRIu64 " rows of %" PRIu64 " pixels",
                         height, width);
    widen_channels(png, wanted_channels(wanted));
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec->info);

    dataset->is_swapped = png_get_bit_depth(png, codec->info) == 16;
    dataset->scalar = dataset->is_swapped ? ICUDA_U16 : ICUDA_U8;
    dataset->rank = 3;
    memcpy(dataset->extents, (uint64_t[]){height, width, png_get_channels(png, codec->info)},
           3 * sizeof(uint64_t));
    codec->size = dataset_pack(dataset, false);
    if (!map_spool(codec, err))
        return false;
    for (uint64_t row = 0; row < height * (uint64_t)passes; row++) {
        if (!running_may_continue(err))
            return false;
        png_read_row(png, codec->samples + row % height * dataset->stride_bytes[0], NULL);
    }
    png_read_end(png, NULL);
    return true;
}

static bool try_decode(Codec *codec, Dataset *dataset, const Wanted *wanted, Error *err) {
    if (setjmp(png_jmpbuf(codec->png)))
        return false;
    return decode(codec, dataset, wanted, err);
}

// Whether the last channels say nothing that the first `kept` do not: they are an opaque alpha, or
// the green and blue of a grey.
static bool are_redundant(const Codec *codec, const Dataset *dataset, uint64_t kept) {
    uint64_t channels = dataset->extents[2], size = dataset->stride_bytes[2];
    for (size_t at = 0; at < codec->size; at += dataset->stride_bytes[1])
        for (uint64_t channel = kept; channel < channels; channel++) {
            const unsigned char *pixel = codec->samples + at;
            bool is_alpha = channels % 2 == 0 && channel == channels - 1;
            if (memcmp(pixel + channel * size, is_alpha ? (const void *)"\xff\xff" : pixel, size))
                return false;
        }
    return true;
}

static void narrow_channels(const Codec *codec, Dataset *dataset, const Wanted *wanted) {
    uint64_t kept = (uint64_t)wanted_channels(wanted);
    if (kept % 2 == 1 && kept < dataset->extents[2] && are_redundant(codec, dataset, kept))
        dataset->extents[2] = kept;
    dataset->rank -= dataset->extents[2] == 1;
}

bool picture_file_read(const FileFormat *format G_GNUC_UNUSED, Dataset *dataset,
                       const Wanted *wanted, Error *err) {
    Codec codec = {.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning)};
    codec.info = png_create_info_struct(codec.png);
    bool ok = try_decode(&codec, dataset, wanted, err);
    if (ok)
        narrow_channels(&codec, dataset, wanted);
    png_destroy_read_struct(&codec.png, &codec.info, NULL);
    if (codec.samples)
        munmap(codec.samples, codec.size);
    ok = ok && dataset_adopt(dataset, g_steal_pointer(&codec.spool), err);
    g_clear_pointer(&codec.spool, fclose);
    return ok && dataset_fit(dataset, wanted, err);
}

// It catches libpng's jump itself, as the frames above it own memory.
static bool write_row(const Codec *codec) {
    if (setjmp(png_jmpbuf(codec->png)))
        return false;
    png_write_row(codec->png, codec->samples);
    return true;
}

static bool write_sample(void *context, long double value, Error *err) {
    Codec *codec = context;
    if (!scalar_store(codec->to, value, codec->samples + codec->used)) {
        g_autoptr(GString) text = g_string_new(NULL);
        scalar_append(text, codec->from, value);
        return error_set(err, ERROR_USAGE,
                         "the value %s does not fit a picture, which holds whole numbers from 0 to "
                         "255, or an unsigned short's",
                         text->str);
    }
    codec->used = (codec->used + scalar_size(codec->to)) % codec->size;
    return codec->used > 0 || write_row(codec) || file_failure(err);
}

static bool write_start(const Codec *codec, const Saving *saving, uint64_t channels) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(codec->png)))
        return false;
    png_init_io(codec->png, saving->file);
    png_set_IHDR(codec->png, codec->info, (png_uint_32)saving->view->extents[1],
                 (png_uint_32)saving->view->extents[0], 8 * (int)scalar_size(codec->to),
                 colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec->png, codec->info);
    png_set_swap(codec->png);
    return true;
}

static bool write_end(const Codec *codec) {
    if (setjmp(png_jmpbuf(codec->png)))
        return false;
    png_write_end(codec->png, NULL);
    return true;
}

bool picture_file_write(const Saving *saving, Error *err) {
    const View *view = saving->view;
    uint64_t channels = (uint64_t)view->element.lanes * (view->rank == 3 ? view->extents[2] : 1);
    if (view->rank < 2 || view->rank > 3 || channels > 4 || view_count(view) == 0 ||
        view->extents[0] > PNG_USER_HEIGHT_MAX || view->extents[1] > PNG_USER_WIDTH_MAX) {
        g_autofree char *shape = view_spell(view);
        return error_set(err, ERROR_USAGE,
                         "a picture has 1 to %d rows and columns, and 1 to 4 channels; this is %s",
                         PNG_USER_WIDTH_MAX, shape);
    }
    Codec codec = {.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning),
                   .from = view->element.scalar,
                   .to = view->element.scalar == ICUDA_U16 ? ICUDA_U16 : ICUDA_U8};
    codec.info = png_create_info_struct(codec.png);
    codec.size = view->extents[1] * channels * scalar_size(codec.to);
    codec.samples = g_malloc(codec.size);
    bool ok = (write_start(&codec, saving, channels) || file_failure(err)) &&
              download_numbers(view, write_sample, &codec, err) &&
              (write_end(&codec) || file_failure(err));
    png_destroy_write_struct(&codec.png, &codec.info);
    g_free(codec.samples);
    return ok;
}
