// A canvas as a small PNG file.
#include <glib.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "kernel/display/canvas.h"

enum { PALETTE_SIZE = 256, RECENT_BITS = 12, FINE_TOLERANCE = 6, COARSE_TOLERANCE = 24 };
enum { COMPRESSION_LEVEL = 4, DOTS_PER_METRE = 120 * CANVAS_SCALE * 10000 / 254 };

typedef struct {
    Colour colours[PALETTE_SIZE];
    int count;
    int tolerance; // How far a colour may be from the entry that stands for it.
    struct {
        Colour colour;
        uint8_t index;
    } recent[1 << RECENT_BITS];
} Palette;

// The largest difference in a channel, as it would show.
static int distance(Colour a, Colour b) {
    int largest = abs((int)(a & 0xff) - (int)(b & 0xff));
    for (int shift = 8; shift < 32; shift += 8) {
        int difference = abs((int)(a >> shift & 0xff) - (int)(b >> shift & 0xff));
        largest = MAX(largest, (difference * (int)(a & 0xff) + 0xfe) / 0xff);
    }
    return largest;
}

// Adds the colour if no entry is close enough. Returns -1 if there is no room for it.
static int palette_index(Palette *palette, Colour colour) {
    Colour slot = colour * 0x9e3779b1U >> (32 - RECENT_BITS);
    if (palette->recent[slot].colour == colour)
        return palette->recent[slot].index;
    int index = palette->count, least = palette->tolerance + 1;
    for (int i = 0; i < palette->count && least > 0; i++) {
        int away = distance(colour, palette->colours[i]);
        if (away < least)
            index = i, least = away;
    }
    if (index == PALETTE_SIZE)
        return -1;
    if (index == palette->count)
        palette->colours[palette->count++] = colour;
    palette->recent[slot].colour = colour;
    palette->recent[slot].index = (uint8_t)index;
    return index;
}

// The palette starts with the transparent ground, which an empty slot of `recent` stands for.
static bool index_colours(const Colour *dots, size_t count, int tolerance, Palette *palette,
                          uint8_t *indices) {
    *palette = (Palette){.count = 1, .tolerance = tolerance};
    int index = 0;
    for (size_t i = 0; i < count && index >= 0; i++) {
        if (i == 0 || dots[i] != dots[i - 1])
            index = palette_index(palette, dots[i]);
        indices[i] = (uint8_t)index;
    }
    return index >= 0;
}

static void append_bytes(png_structp png, png_bytep bytes, size_t size) {
    g_byte_array_append(png_get_io_ptr(png), bytes, (guint)size);
}

// `palette` is NULL for rows of RGBA. The density gives the picture its size on paper.
static void write_header(png_structp png, png_infop info, const Canvas *canvas,
                         const Palette *palette) {
    png_set_IHDR(png, info, (png_uint_32)canvas->width * CANVAS_SCALE,
                 (png_uint_32)canvas->height * CANVAS_SCALE, 8,
                 palette ? PNG_COLOR_TYPE_PALETTE : PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_pHYs(png, info, DOTS_PER_METRE, DOTS_PER_METRE, PNG_RESOLUTION_METER);
    if (palette) {
        png_color colours[PALETTE_SIZE];
        png_byte alphas[PALETTE_SIZE];
        for (int i = 0; i < palette->count; i++) {
            Colour colour = palette->colours[i];
            colours[i] = (png_color){colour >> 24, colour >> 16 & 0xff, colour >> 8 & 0xff};
            alphas[i] = colour & 0xff;
        }
        png_set_PLTE(png, info, colours, palette->count);
        png_set_tRNS(png, info, alphas, palette->count, NULL);
    }
    png_write_info(png, info);
}

// Stops early once the file is larger than `limit_bytes`. libpng fails only for want of memory, and
// then ends the process.
static GByteArray *write_file(const Canvas *canvas, const Palette *palette, const uint8_t *rows,
                              size_t limit_bytes) {
    GByteArray *file = g_byte_array_new();
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, file, append_bytes, NULL);
    png_set_compression_level(png, COMPRESSION_LEVEL);
    png_set_compression_strategy(png, Z_DEFAULT_STRATEGY);
    png_set_filter(png, 0, PNG_FILTER_UP);
    write_header(png, info, canvas, palette);
    size_t row_bytes = png_get_rowbytes(png, info);
    size_t count = (size_t)canvas->height * CANVAS_SCALE;
    for (size_t i = 0; i < count && file->len <= limit_bytes; i++) {
        // Most rows repeat the one above. Trying the filters on each would take far longer.
        const uint8_t *row = rows + i * row_bytes;
        if (i > 0 && palette)
            png_set_filter(png, 0,
                           memcmp(row, row - row_bytes, row_bytes) == 0 ? PNG_FILTER_UP
                                                                        : PNG_FILTER_NONE);
        png_write_row(png, row);
    }
    if (file->len <= limit_bytes)
        png_write_end(png, info);
    png_destroy_write_struct(&png, &info);
    return file;
}

static GByteArray *encode(const Canvas *canvas, size_t limit_bytes) {
    size_t count = canvas_dot_count(canvas);
    g_autofree uint8_t *indices = g_malloc(count);
    Palette palette;
    for (int tolerance = 0; tolerance <= (canvas->is_mixed ? COARSE_TOLERANCE : 0);
         tolerance = MAX(2 * tolerance, FINE_TOLERANCE))
        if (index_colours(canvas->dots, count, tolerance, &palette, indices))
            return write_file(canvas, &palette, indices, limit_bytes);
    g_autofree Colour *rgba = g_new(Colour, count);
    for (size_t i = 0; i < count; i++)
        rgba[i] = GUINT32_TO_BE(canvas->dots[i]);
    return write_file(canvas, NULL, (const uint8_t *)rgba, limit_bytes);
}

bool canvas_fits(const Canvas *canvas) {
    g_autoptr(GByteArray) png = encode(canvas, CANVAS_PNG_LIMIT_BYTES);
    return png->len <= CANVAS_PNG_LIMIT_BYTES;
}

char *canvas_png(const Canvas *canvas) {
    g_autoptr(GByteArray) png = encode(canvas, SIZE_MAX);
    return g_base64_encode(png->data, png->len);
}
