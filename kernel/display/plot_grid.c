// Heat maps and images.
#include <glib.h>
#include <math.h>

#include "kernel/display/canvas.h"
#include "kernel/display/chart.h"

enum {
    LEVELS = 128,
    COARSE_BITS = 5,
    LARGEST_CELL = 32,
    SHORTEST_SIDE = 24,
    SCALE_GAP = 12,
    SCALE_WIDTH = 10,
    RING = 5,        // Pixels from a ringed cell's centre.
    RING_LIMIT = 24, // More rings than this would hide the map.
    OUTLIER_DEVIATIONS = 12,
    STOPS = 7
};

// Lightness rises evenly along the first, and falls evenly from the middle of the second.
static const Colour sequential[STOPS] = {0x3d1a66, 0x414487, 0x2f6c8e, 0x21918c,
                                         0x3bb875, 0x95d43f, 0xfae625};
static const Colour diverging[STOPS] = {0x1c4f9c, 0x4a8ac9, 0x9ec4e3, 0xeeece8,
                                        0xf2bd7e, 0xd98228, 0x9c4a08};

// The cells that go into one block of pixels, and where that block is.
typedef struct {
    Box cells, pixels;
} Block;

typedef struct {
    const PlotMap *map;
    Axis scale;
    const Colour *stops;
    long double mean, deviation;
    unsigned marks;
} Colouring;

static int side_pixels(uint64_t extent, double zoom, int longest) {
    int least = (int)MIN(extent * (SHORTEST_SIDE / 2), 2 * SHORTEST_SIDE);
    return CLAMP((int)lround((double)extent * zoom), MAX(least, SHORTEST_SIDE), longest);
}

// Cells are square and of whole pixels, unless the grid is too large or too thin for that.
static ChartLayout grid_layout(const PlotStyle *style, const PlotGrid *grid) {
    int width = style->compact ? 400 : 560, height = style->compact ? 256 : 384;
    double zoom = fmin((double)width / (double)grid->width, (double)height / (double)grid->height);
    zoom = zoom >= 1 ? fmin(floor(zoom), LARGEST_CELL) : zoom;
    return (ChartLayout){.width = side_pixels(grid->width, zoom, width),
                         .height = side_pixels(grid->height, zoom, height),
                         .x = {-0.5, grid->width - 0.5L},
                         .y = {-0.5, grid->height - 0.5L},
                         .whole_x = true,
                         .whole_y = true,
                         .cells = true};
}

// One piece of `whole`, when that is cut into `columns` by `rows`.
static Box part_of(Box whole, int column, int columns, int row, int rows) {
    int left = whole.width * column / columns, top = whole.height * row / rows;
    return (Box){whole.x + left, whole.y + top, whole.width * (column + 1) / columns - left,
                 whole.height * (row + 1) / rows - top};
}

// Cuts the area into blocks that are at least `grain` pixels and one cell each way.
static GArray *cut_blocks(const PlotGrid *grid, Box area, int grain) {
    Box cells = {0, 0, (int)grid->columns, (int)grid->rows};
    int columns = CLAMP(area.width / grain, 1, cells.width);
    int rows = CLAMP(area.height / grain, 1, cells.height);
    GArray *blocks = g_array_new(false, false, sizeof(Block));
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            Block block = {part_of(cells, column, columns, row, rows),
                           part_of(area, column, columns, row, rows)};
            g_array_append_val(blocks, block);
        }
    }
    return blocks;
}

static size_t cell_index(const PlotGrid *grid, Box cells, int i) {
    return (size_t)(cells.y + i / cells.width) * grid->columns +
           (size_t)(cells.x + i % cells.width);
}

static Colour mix(Colour from, Colour to, double share) {
    Colour mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (Colour)lround((from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share)
                 << shift;
    return mixed << 8 | 0xff;
}

static Colour colour_at(const Colouring *colouring, double fraction) {
    double position = round(CLAMP(fraction, 0, 1) * LEVELS) / LEVELS * (STOPS - 1);
    int stop = MIN((int)position, STOPS - 2);
    return mix(colouring->stops[stop], colouring->stops[stop + 1], position - stop);
}

static double high_of(const PlotMap *map, size_t index) {
    return map->highs ? map->highs[index] : map->values[index];
}

static Colouring colouring_of(const PlotMap *map, int scale_height) {
    Colouring colouring = {.map = map, .stops = sequential};
    Range range = range_empty();
    long double count = 0, squares = 0;
    bool whole = true;
    for (size_t i = 0; i < map->grid.rows * map->grid.columns; i++) {
        double low = map->values[i], high = high_of(map, i);
        colouring.marks |= map->marks ? map->marks[i] : 0;
        if (!isfinite(low) || !isfinite(high))
            continue;
        range_include(&range, low);
        range_include(&range, high);
        whole &= low == floor(low) && high == floor(high);
        long double reach = ((long double)high - low) / 2, offset = low + reach - colouring.mean;
        colouring.mean += offset / ++count;
        squares += offset * (low + reach - colouring.mean) + reach * reach;
    }
    colouring.deviation = count > 0 ? sqrtl(squares / count) : 0;
    if (map->scale_top > 0) {
        range_include(&range, 0);
        range_include(&range, map->scale_top);
    }
    if (range.low < 0 && range.high > 0) {
        long double reach = fmaxl(-range.low, range.high);
        range = (Range){-reach, reach};
        colouring.stops = diverging;
    }
    colouring.scale = axis_over(range, CLAMP(scale_height / 20, 2, 8), whole);
    return colouring;
}

// Where both ends are as far, they alternate, so that a fine pattern does not look like a constant.
static double further_end(const Colouring *colouring, size_t index) {
    const PlotMap *map = colouring->map;
    double low = map->values[index], high = high_of(map, index);
    long double lean = (high - colouring->mean) - (colouring->mean - low);
    if (lean == 0)
        return (index / map->grid.columns + index % map->grid.columns) % 2 ? high : low;
    return lean > 0 ? high : low;
}

// Sets `rare` if the block has a mark or an outlier.
static Colour map_colour(const Colouring *colouring, Box cells, bool *rare) {
    const PlotMap *map = colouring->map;
    unsigned marks = 0;
    long double furthest = -1, shown = 0;
    for (int i = 0; i < cells.width * cells.height; i++) {
        size_t index = cell_index(&map->grid, cells, i);
        double value = further_end(colouring, index);
        marks |= map->marks ? map->marks[index] : 0;
        if (isfinite(value) && fabsl(value - colouring->mean) > furthest) {
            furthest = fabsl(value - colouring->mean);
            shown = value;
        }
    }
    *rare = marks || furthest > OUTLIER_DEVIATIONS * colouring->deviation;
    if (marks || furthest < 0)
        return chart_mark_colour(marks);
    return colour_at(colouring, axis_fraction(&colouring->scale, shown));
}

static void draw_square(Canvas *canvas, int x, int y, int reach, Colour colour) {
    for (int side = -reach; side <= reach; side += 2 * reach) {
        canvas_fill(canvas, (Box){x - reach, y + side, 2 * reach + 1, 1}, colour);
        canvas_fill(canvas, (Box){x + side, y - reach, 1, 2 * reach + 1}, colour);
    }
}

// Lined with white, so that it stands out from any part of the scale.
static void draw_ring(Canvas *canvas, Box around) {
    int x = around.x + around.width / 2, y = around.y + around.height / 2;
    Colour colour = canvas_at(canvas, x, y);
    draw_square(canvas, x, y, RING - 1, 0xffffffff);
    draw_square(canvas, x, y, RING, colour);
    draw_square(canvas, x, y, RING + 1, colour);
}

static void draw_map(const Chart *chart, const Colouring *colouring, int grain) {
    g_autoptr(GArray) blocks = cut_blocks(&colouring->map->grid, chart->area, grain);
    g_autoptr(GArray) ringed = g_array_new(false, false, sizeof(Box));
    for (unsigned i = 0; i < blocks->len; i++) {
        Block block = g_array_index(blocks, Block, i);
        bool rare = false;
        canvas_fill(chart->canvas, block.pixels, map_colour(colouring, block.cells, &rare));
        if (rare && MIN(block.pixels.width, block.pixels.height) < RING)
            g_array_append_val(ringed, block.pixels);
    }
    for (unsigned i = 0; ringed->len <= RING_LIMIT && i < ringed->len; i++)
        draw_ring(chart->canvas, g_array_index(ringed, Box, i));
}

static void draw_scale(const Chart *chart, const Colouring *colouring) {
    Box area = chart->area;
    int x = area.x + area.width + SCALE_GAP, bottom = area.y + area.height - 1;
    for (int up = 0; up < area.height; up++)
        canvas_fill(chart->canvas, (Box){x, bottom - up, SCALE_WIDTH, 1},
                    colour_at(colouring, up / (area.height - 1.0)));
    const Axis *scale = &colouring->scale;
    for (int i = 0; i < scale->count; i++) {
        int y =
            bottom - (int)lround(axis_fraction(scale, scale->ticks[i].value) * (area.height - 1));
        canvas_fill(chart->canvas, (Box){x + SCALE_WIDTH, y, 3, 1}, CHART_INK);
        font_draw(chart->canvas, x + SCALE_WIDTH + 7, y - FONT_HEIGHT / 2, scale->ticks[i].label,
                  CHART_INK);
    }
}

// Noise does not compress, so both kinds of picture grow coarser until they fit.
Canvas *plot_map(const PlotStyle *style, const PlotMap *map) {
    ChartLayout layout = grid_layout(style, &map->grid);
    Colouring colouring = colouring_of(map, layout.height);
    layout.right = 2 * SCALE_GAP + SCALE_WIDTH + axis_label_width(&colouring.scale);
    chart_plan_marks(&layout, colouring.marks);

    Chart chart = chart_new(style, &layout);
    chart_marks_legend(&chart, colouring.marks);
    draw_scale(&chart, &colouring);
    int grain = 1;
    do
        draw_map(&chart, &colouring, grain++);
    while (!canvas_fits(chart.canvas) && grain < LARGEST_CELL);
    return chart.canvas;
}

static Colour mean_colour(const PlotGrid *grid, const uint8_t *pixels, int channels, Box cells) {
    int count = cells.width * cells.height;
    Colour colour = channels == 4 ? 0 : 0xff;
    for (int channel = 0; channel < MAX(channels, 3); channel++) {
        int sum = count / 2;
        for (int i = 0; i < count; i++)
            sum += pixels[cell_index(grid, cells, i) * (size_t)channels +
                          (size_t)(channel % channels)];
        colour |= (Colour)(sum / count) << (24 - 8 * channel);
    }
    return colour;
}

static void draw_image(const Chart *chart, const PlotGrid *grid, const uint8_t *pixels,
                       int channels, int grain, int bits) {
    g_autoptr(GArray) blocks = cut_blocks(grid, chart->area, grain);
    for (unsigned i = 0; i < blocks->len; i++) {
        Block block = g_array_index(blocks, Block, i);
        canvas_fill(chart->canvas, block.pixels,
                    colour_coarsen(mean_colour(grid, pixels, channels, block.cells), bits));
    }
}

// The last bits of colour are missed less than detail is, so they go first.
Canvas *plot_image(const PlotStyle *style, const PlotGrid *grid, const uint8_t *pixels,
                   int channels) {
    ChartLayout layout = grid_layout(style, grid);
    Chart chart = chart_new(style, &layout);
    draw_image(&chart, grid, pixels, channels, 1, 8);
    for (int grain = 1; !canvas_fits(chart.canvas) && grain < LARGEST_CELL; grain++)
        draw_image(&chart, grid, pixels, channels, grain, COARSE_BITS);
    return chart.canvas;
}
