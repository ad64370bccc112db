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

// Text

enum { ADVANCE = 7 };

// Strokes apart by spaces. Each is a run of points, and a point is a hex digit for x and one for y.
// clang-format off
static const char *const glyphs[128] = {
    [' '] = "", ['!'] = "2025 28", ['"'] = "1012 3032", ['#'] = "1117 3137 0343 0545",
    ['$'] = "41110203143445463707 2028", ['%'] = "0010110100 4107 3747483837",
    ['&'] = "480302102031320607182845", ['\''] = "2022", ['('] = "30131639", [')'] = "10333619",
    ['*'] = "2226 0345 0543", ['+'] = "2226 0444", [','] = "27281a", ['-'] = "0444", ['.'] = "2728",
    ['/'] = "4008", ['0'] = "103041473818070110", ['1'] = "012028 0848", ['2'] = "0110304143070848",
    ['3'] = "01103041423414 344547381807", ['4'] = "38300646", ['5'] = "400003334447381807",
    ['6'] = "3020020718384744331304", ['7'] = "004018",
    ['8'] = "103041433414030110 1405071838474534", ['9'] = "1828464130100104153544",
    [':'] = "2223 2728", [';'] = "2223 27281a", ['<'] = "420446", ['='] = "0343 0646",
    ['>'] = "024406", ['?'] = "01103041422425 28", ['@'] = "4641301001071838 43232646",
    ['A'] = "082048 1535", ['B'] = "08003041433404 3445473808", ['C'] = "4130100107183847",
    ['D'] = "00204246280800", ['E'] = "40000848 0434", ['F'] = "400008 0434",
    ['G'] = "41301001071838474525", ['H'] = "0008 4048 0444", ['I'] = "1030 2028 1838",
    ['J'] = "204047381807", ['K'] = "0008 400448", ['L'] = "000848", ['M'] = "0800254048",
    ['N'] = "08004840", ['O'] = "103042463818060210", ['P'] = "08003041433404",
    ['Q'] = "103041473818070110 2649", ['R'] = "08003041433404 2448",
    ['S'] = "413010010314344547381807", ['T'] = "0040 2028", ['U'] = "000718384740",
    ['V'] = "002840", ['W'] = "0018243840", ['X'] = "0048 4008", ['Y'] = "002440 2428",
    ['Z'] = "00400848", ['['] = "30101939", ['\\'] = "0048", [']'] = "10303919", ['^'] = "032043",
    ['_'] = "0949", ['`'] = "1021", ['a'] = "12324348 451506071848", ['b'] = "0008384743321203",
    ['c'] = "421203071848", ['d'] = "4048180703123243", ['e'] = "054543321203071848",
    ['f'] = "40302128 0343", ['g'] = "424a3b1b 421203071848", ['h'] = "0008 0312324348",
    ['i'] = "20 122228 0848", ['j'] = "30 12323a2b0b", ['k'] = "0008 420548", ['l'] = "0020273848",
    ['m'] = "0802324348 2228", ['n'] = "0208 0312324348", ['o'] = "123243473818070312",
    ['p'] = "0b02324347381807", ['q'] = "4b42120307183847", ['r'] = "1218 143242",
    ['s'] = "42120304153546473808", ['t'] = "10172848 0242", ['u'] = "0207183847 4248",
    ['v'] = "022842", ['w'] = "0218243842", ['x'] = "0248 4208", ['y'] = "0228 421b0b",
    ['z'] = "02420848", ['{'] = "30212314252839", ['|'] = "202a", ['}'] = "10212334252819",
    ['~'] = "05143544",
};
// clang-format on

int font_width(const char *text) {
    return *text ? (int)g_utf8_strlen(text, -1) * ADVANCE - 2 : 0;
}

static void draw_glyph(Canvas *canvas, int x, int y, const char *strokes, Colour colour) {
    const char *from = strokes;
    for (const char *to = strokes; *to; from = to, to += 2) {
        if (*to == ' ')
            from = ++to;
        canvas_line(canvas, x + g_ascii_xdigit_value(from[0]), y + g_ascii_xdigit_value(from[1]),
                    x + g_ascii_xdigit_value(to[0]), y + g_ascii_xdigit_value(to[1]), colour);
    }
}

void font_draw(Canvas *canvas, int x, int y, const char *text, Colour colour) {
    for (const char *at = text; *at; at = g_utf8_find_next_char(at, NULL), x += ADVANCE)
        draw_glyph(canvas, x, y, glyphs[g_ascii_isprint(*at) ? *at : '?'], colour);
}
