#include "kernel/display/canvas.h"

#include <glib.h>
#include <math.h>
#include <png.h>

enum { PALETTE_SIZE = 256, SHADES = 4 };

Canvas *canvas_new(int width, int height) {
    Canvas *canvas = g_new(Canvas, 1);
    *canvas = (Canvas){width, height, g_new0(Colour, (size_t)width * (size_t)height)};
    return canvas;
}

void canvas_free(Canvas *canvas) {
    g_free(canvas->pixels);
    g_free(canvas);
}

void canvas_fill(Canvas *canvas, Box box, Colour colour) {
    for (int y = MAX(box.y, 0); y < MIN(box.y + box.height, canvas->height); y++)
        for (int x = MAX(box.x, 0); x < MIN(box.x + box.width, canvas->width); x++)
            canvas->pixels[y * canvas->width + x] = colour;
}

// The more opaque colour wins, and there are few shades: blending would overflow the palette.
static void shade(Canvas *canvas, int x, int y, Colour colour, double coverage) {
    Colour alpha = (Colour)lround(CLAMP(coverage, 0, 1) * SHADES) * (colour & 0xff) / SHADES;
    Colour *pixel = &canvas->pixels[y * canvas->width + x];
    if (alpha > 0 && alpha >= (*pixel & 0xff))
        *pixel = (colour & ~0xffU) | alpha;
}

void canvas_line(Canvas *canvas, double x0, double y0, double x1, double y1, Colour colour) {
    double dx = x1 - x0, dy = y1 - y0, squared = dx * dx + dy * dy;
    int left = (int)fmax(floor(fmin(x0, x1)), 0), top = (int)fmax(floor(fmin(y0, y1)), 0);
    int right = (int)fmin(ceil(fmax(x0, x1)), canvas->width - 1);
    int bottom = (int)fmin(ceil(fmax(y0, y1)), canvas->height - 1);
    for (int y = top; y <= bottom; y++) {
        for (int x = left; x <= right; x++) {
            double along = squared > 0 ? ((x - x0) * dx + (y - y0) * dy) / squared : 0;
            along = CLAMP(along, 0, 1);
            shade(canvas, x, y, colour, 1.1 - hypot(x0 + along * dx - x, y0 + along * dy - y));
        }
    }
}

Colour colour_coarsen(Colour colour, int bits) {
    Colour coarse = 0, top = (1U << bits) - 1;
    for (int shift = 0; shift < 32; shift += 8)
        coarse |= ((colour >> shift & 0xff) >> (8 - bits)) * 0xff / top << shift;
    return coarse;
}

// Returns the number of colours, or 0 if there are too many.
static unsigned index_colours(const Colour *pixels, size_t count, Colour *palette,
                              uint8_t *indices) {
    unsigned colours = 0, index = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || pixels[i] != pixels[i - 1])
            for (index = 0; index < colours && palette[index] != pixels[i];)
                index++;
        if (index == PALETTE_SIZE)
            return 0;
        if (index == colours)
            palette[colours++] = pixels[i];
        indices[i] = (uint8_t)index;
    }
    return colours;
}

static Colour *in_byte_order(const Colour *colours, size_t count) {
    Colour *rgba = g_new(Colour, count);
    for (size_t i = 0; i < count; i++)
        rgba[i] = GUINT32_TO_BE(colours[i]);
    return rgba;
}

// `png` has room for the limit. Returns its size, or 0 if it does not fit.
static size_t encode(const Canvas *canvas, int bits, uint8_t *png) {
    size_t count = (size_t)canvas->width * (size_t)canvas->height;
    g_autofree uint8_t *indices = g_malloc(count);
    Colour palette[PALETTE_SIZE];
    g_autofree Colour *coarse = bits < 8 ? g_new(Colour, count) : NULL;
    for (size_t i = 0; coarse && i < count; i++)
        coarse[i] = colour_coarsen(canvas->pixels[i], bits);
    const Colour *shown = coarse ? coarse : canvas->pixels;
    unsigned colours = index_colours(shown, count, palette, indices);
    g_autofree Colour *rgba =
        colours ? in_byte_order(palette, colours) : in_byte_order(shown, count);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = colours ? PNG_FORMAT_RGBA_COLORMAP : PNG_FORMAT_RGBA,
                       .colormap_entries = colours};
    png_alloc_size_t size = CANVAS_PNG_LIMIT_BYTES;
    const void *rows = colours ? (const void *)indices : rgba;
    return png_image_write_to_memory(&image, png, &size, false, rows, 0, rgba) ? size : 0;
}

bool canvas_fits(const Canvas *canvas) {
    uint8_t png[CANVAS_PNG_LIMIT_BYTES];
    return encode(canvas, 8, png) > 0;
}

char *canvas_png(const Canvas *canvas) {
    uint8_t png[CANVAS_PNG_LIMIT_BYTES];
    size_t size = 0;
    for (int bits = 8; bits > 0 && size == 0; bits /= 2)
        size = encode(canvas, bits, png);
    return size ? g_base64_encode(png, size) : NULL;
}
