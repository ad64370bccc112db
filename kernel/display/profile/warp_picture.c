#include "kernel/display/profile/warp_picture.h"

#include <inttypes.h>

#include "kernel/display/chart.h"
#include "kernel/display/profile/measures.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

enum { PITCH = 20, BOX = 18, LEFT = 56, SPAN = PITCH * REQUEST_LANES, WIDTH = LEFT + SPAN + 4 };
enum { LANES_TOP = 26, TARGETS_TOP = 110, LINE = FONT_HEIGHT + 8, WIDEST_SECTOR = 128, GAP = 6 };
enum { TALLEST_STACK = 128 };

#define WASTE 0xe5484dffU

// Distinct numbers, in order.
typedef struct {
    uint64_t at[REQUEST_LANES * SECTOR_BYTES / BANK_BYTES];
    int count;
} Units;

static int place_of(const Units *units, uint64_t unit) {
    int place = 0;
    while (place < units->count && units->at[place] < unit)
        place++;
    return place;
}

static Units units_of(const WarpRequest *request, unsigned bytes) {
    Units units = {0};
    for (int lane = 0; lane < REQUEST_LANES; lane++) {
        for (unsigned part = 0;
             request->lanes >> lane & 1 && part < MIN(request->width, SECTOR_BYTES);
             part += bytes) {
            uint64_t unit = (request->addresses[lane] + part) / bytes;
            int place = place_of(&units, unit);
            if (place < units.count && units.at[place] == unit)
                continue;
            memmove(units.at + place + 1, units.at + place, (units.count++ - place) * sizeof unit);
            units.at[place] = unit;
        }
    }
    return units;
}

static void draw_centred(Canvas *canvas, Box box, const char *text) {
    font_draw(canvas, box.x + (box.width - font_width(text)) / 2,
              box.y + (box.height - FONT_HEIGHT) / 2, text, CHART_INK);
}

// A row of 32 numbered boxes, of which those in `used` stand out.
static void draw_row(Canvas *canvas, int top, const char *name, uint32_t used) {
    font_draw(canvas, 0, top + (BOX - FONT_HEIGHT) / 2, name, CHART_INK);
    for (int i = 0; i < REQUEST_LANES; i++) {
        Box box = {LEFT + i * PITCH, top, BOX, BOX};
        char number[4];
        g_snprintf(number, sizeof number, "%d", i);
        canvas_fill(canvas, box,
                    colour_faded(used >> i & 1 ? chart_series_colour(0) : CHART_INK,
                                 used >> i & 1 ? 0.25 : 0.08));
        draw_centred(canvas, box, number);
    }
}

static void draw_landing(Canvas *canvas, int lane, double x) {
    canvas_line(canvas, LEFT + lane * PITCH + (BOX - 1) / 2.0, LANES_TOP + BOX, x, TARGETS_TOP - 1,
                colour_faded(chart_series_colour(0), 0.7));
}

static void draw_key(Canvas *canvas, const char *good, const char *bad) {
    Chart chart = {canvas, .legend = {LEFT, canvas->height - LINE, SPAN, LINE}, .legend_x = LEFT,
                   .legend_y = canvas->height - LINE};
    chart_legend(&chart, good, chart_series_colour(0));
    chart_legend(&chart, bad, colour_faded(WASTE, 0.55));
}

static char *element_at(const ProfileAccess *access, uint64_t offset) {
    const NamedArray *array = &access->array;
    uint64_t index = offset / MAX(array->element_bytes, 1);
    GString *text = g_string_new(NULL);
    for (int i = 0; i < array->rank; i++) {
        uint64_t extent = MAX(array->shape[array->column_major ? i : array->rank - 1 - i], 1);
        g_autofree char *part =
            g_strdup_printf("[%" PRIu64 "]", i + 1 < array->rank ? index % extent : index);
        g_string_insert(text, array->column_major ? -1 : 0, part);
        index /= extent;
    }
    return g_string_free(g_string_prepend(text, array->name), false);
}

// Sectors that do not adjoin have a gap between them.
static Canvas *draw_sectors(const ProfileAccess *access, const WarpRequest *request) {
    Canvas *canvas = canvas_new(WIDTH, TARGETS_TOP + BOX + 2 * LINE + 2 * GAP);
    Units sectors = units_of(request, SECTOR_BYTES);
    int pitch = MIN(SPAN / MAX(sectors.count, 1), WIDEST_SECTOR + GAP);
    int widths[REQUEST_LANES] = {0};
    int left = LEFT + (SPAN - pitch * sectors.count) / 2;
    font_draw(canvas, 0, TARGETS_TOP + (BOX - FONT_HEIGHT) / 2, "sectors", CHART_INK);
    for (int i = 0; i < sectors.count; i++) {
        bool adjoins = i + 1 < sectors.count && sectors.at[i + 1] == sectors.at[i] + 1;
        widths[i] = pitch - (adjoins ? 1 : GAP - 2);
        canvas_fill(canvas, (Box){left + i * pitch, TARGETS_TOP, widths[i], BOX},
                    colour_faded(WASTE, 0.55));
    }
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (uint32_t lanes = request->lanes; lanes; lanes &= lanes - 1) {
        uint64_t address = request->addresses[__builtin_ctz(lanes)];
        int i = place_of(&sectors, address / SECTOR_BYTES), byte = (int)(address % SECTOR_BYTES);
        int begin = widths[i] * byte / SECTOR_BYTES;
        int end = MAX(widths[i] * (byte + (int)request->width) / SECTOR_BYTES, begin + 1);
        Box used = {left + i * pitch + begin, TARGETS_TOP, end - begin, BOX};
        canvas_fill(canvas, used, chart_series_colour(0));
        draw_landing(canvas, __builtin_ctz(lanes), used.x + (used.width - 1) / 2.0);
        lowest = MIN(lowest, address);
        highest = MAX(highest, address);
    }
    g_autofree char *first = element_at(access, lowest), *last = element_at(access, highest);
    int right = left + sectors.count * pitch - font_width(last);
    font_draw(canvas, left, TARGETS_TOP + BOX + GAP, first, CHART_INK);
    if (right > left + font_width(first) + GAP)
        font_draw(canvas, right, TARGETS_TOP + BOX + GAP, last, CHART_INK);
    draw_key(canvas, "bytes that are used", "moved for nothing");
    return canvas;
}

// Each word that a bank is asked for is a brick under it.
static Canvas *draw_banks(const WarpRequest *request) {
    Units words = units_of(request, BANK_BYTES);
    int depths[BANK_COUNT] = {0}, deepest = 1;
    uint32_t banks = 0;
    for (int i = 0; i < words.count; i++) {
        banks |= 1U << words.at[i] % BANK_COUNT;
        int depth = ++depths[words.at[i] % BANK_COUNT];
        deepest = MAX(deepest, depth);
    }
    int brick = CLAMP(TALLEST_STACK / deepest, 2, FONT_HEIGHT), top = TARGETS_TOP + BOX + 3;
    Canvas *canvas = canvas_new(WIDTH, top + MAX(deepest * brick, LINE) + LINE + 2 * GAP);
    draw_row(canvas, TARGETS_TOP, "banks", banks);
    font_draw(canvas, 0, top + 2, "words", CHART_INK);
    int unavoidable = (int)divide_up((uint64_t)words.count, BANK_COUNT);
    for (int bank = 0; bank < BANK_COUNT; bank++)
        for (int depth = 0; depth < depths[bank]; depth++)
            canvas_fill(canvas, (Box){LEFT + bank * PITCH, top + depth * brick, BOX, brick - 1},
                        depth < unavoidable ? chart_series_colour(0) : colour_faded(WASTE, 0.55));
    for (uint32_t lanes = request->lanes; lanes; lanes &= lanes - 1) {
        int bank = (int)(request->addresses[__builtin_ctz(lanes)] / BANK_BYTES % BANK_COUNT);
        draw_landing(canvas, __builtin_ctz(lanes), LEFT + bank * PITCH + (BOX - 1) / 2.0);
    }
    draw_key(canvas, "served at once", "waits for its bank");
    return canvas;
}

Canvas *warp_picture(const ProfileAccess *access) {
    WarpRequest request = measures_worst(access);
    bool is_shared = access->space == MEMORY_SHARED;
    Canvas *canvas = is_shared ? draw_banks(&request) : draw_sectors(access, &request);
    draw_row(canvas, LANES_TOP, "lanes", request.lanes);
    unsigned cost = is_shared ? request_wavefronts(&request) : request_sectors(&request);
    g_autofree char *title = g_strdup_printf(
        "%u %s%s for one warp at %s, %s", cost, measures_unit(access), text_plural(cost),
        access->place, access->text ? access->text : measures_array(access));
    g_autofree char *fitted = font_shorten(title, SPAN);
    font_draw(canvas, LEFT, 4, fitted, CHART_INK);
    return canvas;
}
