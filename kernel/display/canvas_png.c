// A canvas as a small PNG file.
#include <glib.h>
#include <png.h>
#include <stdlib.h>

#include "kernel/display/canvas.h"

enum { PALETTE_SIZE = 256, RECENT_BITS = 12, FINE_TOLERANCE = 6, COARSE_TOLERANCE = 24 };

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

static Colour *in_byte_order(const Colour *colours, size_t count) {
    Colour *rgba = g_new(Colour, count);
    for (size_t i = 0; i < count; i++)
        rgba[i] = GUINT32_TO_BE(colours[i]);
    return rgba;
}

// NULL if it would be larger than `limit_bytes`.
static GBytes *encode(const Canvas *canvas, size_t limit_bytes) {
    size_t count = canvas_dot_count(canvas);
    g_autofree uint8_t *indices = g_malloc(count);
    Palette palette;
    bool indexed = index_colours(canvas->dots, count, 0, &palette, indices);
    for (int tolerance = FINE_TOLERANCE;
         !indexed && canvas->is_mixed && tolerance <= COARSE_TOLERANCE; tolerance *= 2)
        indexed = index_colours(canvas->dots, count, tolerance, &palette, indices);
    g_autofree Colour *rgba = indexed ? in_byte_order(palette.colours, (size_t)palette.count)
                                      : in_byte_order(canvas->dots, count);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width * CANVAS_SCALE,
                       .height = (png_uint_32)canvas->height * CANVAS_SCALE,
                       .format = indexed ? PNG_FORMAT_RGBA_COLORMAP : PNG_FORMAT_RGBA,
                       .colormap_entries = indexed ? (png_uint_32)palette.count : 0};
    png_alloc_size_t size = MIN(limit_bytes, PNG_IMAGE_PNG_SIZE_MAX(image));
    g_autofree uint8_t *png = g_malloc(size);
    const void *rows = indexed ? (const void *)indices : rgba;
    if (!png_image_write_to_memory(&image, png, &size, false, rows, 0, rgba))
        return NULL;
    return g_bytes_new(png, size);
}

bool canvas_fits(const Canvas *canvas) {
    g_autoptr(GBytes) png = encode(canvas, CANVAS_PNG_LIMIT_BYTES);
    return png != NULL;
}

char *canvas_png(const Canvas *canvas) {
    g_autoptr(GBytes) png = encode(canvas, SIZE_MAX);
    return png ? g_base64_encode(g_bytes_get_data(png, NULL), g_bytes_get_size(png)) : NULL;
}
