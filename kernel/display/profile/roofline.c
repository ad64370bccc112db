#include "kernel/display/profile/roofline.h"

#include <math.h>

#include "kernel/display/chart.h"
#include "kernel/display/profile/measures.h"

enum { WIDTH = 520, HEIGHT = 220, WIDEST_NAME = 260, DOT = 4 };
#define FAR_SHARE 0.2 // Of a roof. Below it, something else binds.

typedef struct {
    double bytes, flops, seconds;
    MathKind kind; // Whose peak leaves it the least room.
} Standing;

// Caches are taken to serve all but the first use of a byte in each launch, in either direction.
static double moved_bytes(const KernelProfile *kernel) {
    double total = 0;
    LIST_EACH (ProfileAccess, access, kernel->accesses) {
        const ProfileAccess *first = NULL;
        double bytes = 0, whole = (double)access->array.bytes * (double)kernel->launches;
        LIST_EACH (ProfileAccess, other, kernel->accesses) {
            if (other->space != MEMORY_GLOBAL ||
                (other->deed == DEED_READS) != (access->deed == DEED_READS) ||
                !g_str_equal(other->array.label, access->array.label))
                continue;
            first = first ? first : other;
            bytes += other->cost * SECTOR_BYTES;
        }
        total += first != access ? 0 : whole > 0 ? MIN(bytes, whole) : bytes;
    }
    return total;
}

static Standing standing_of(const Peaks *peaks, const KernelProfile *kernel) {
    Standing standing = {moved_bytes(kernel), 0, kernel->time_us / 1e6, MATH_FP32};
    double longest = 0;
    for (int kind = 0; kind < MATH_KINDS; kind++) {
        double seconds =
            peaks->flops_per_s[kind] > 0 ? kernel->flops[kind] / peaks->flops_per_s[kind] : 0;
        standing.kind = seconds > longest ? (MathKind)kind : standing.kind;
        longest = MAX(longest, seconds);
    }
    standing.flops = longest > 0 ? kernel->flops[standing.kind] : 0;
    standing.seconds = peaks->bytes_per_s > 0 ? standing.seconds : 0;
    return standing;
}

char *roofline_word(const Peaks *peaks, const KernelProfile *kernel) {
    Standing own = standing_of(peaks, kernel);
    if (own.seconds <= 0)
        return NULL;
    double of_memory = own.bytes / own.seconds / peaks->bytes_per_s;
    double of_math = own.flops > 0 ? own.flops / own.seconds / peaks->flops_per_s[own.kind] : 0;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: %.0f GB/s, %.0f%% of peak memory bandwidth", kernel->name,
                    own.bytes / own.seconds / 1e9, 100 * of_memory);
    if (own.flops > 0)
        g_string_append_printf(text, "; %.0f GFLOP/s, %.0f%% of the %s peak",
                               own.flops / own.seconds / 1e9, 100 * of_math,
                               math_kind_name(own.kind));
    g_string_append_printf(text, ". The %s roof binds%s.",
                           of_math > of_memory ? "compute" : "memory",
                           MAX(of_math, of_memory) < FAR_SHARE ? ", but is far off" : "");
    return g_string_free(text, false);
}

static void draw_roof(const Chart *chart, const Peaks *peaks, MathKind kind) {
    double slope = peaks->bytes_per_s / 1e9, top = peaks->flops_per_s[kind] / 1e9;
    double start = (double)MAX(chart->x.range.low, chart->y.range.low / slope);
    double ridge = chart_x(chart, top / slope), end = chart_x(chart, chart->x.range.high);
    double y = chart_y(chart, top);
    canvas_stroke(chart->canvas, chart_x(chart, start), chart_y(chart, start * slope), ridge, y, 2,
                  CHART_INK);
    canvas_stroke(chart->canvas, ridge, y, end, y, 2, CHART_INK);
    g_autofree char *label =
        g_strdup_printf("%s, %sFLOP/s", math_kind_name(kind), measures_figure(top * 1e9).text);
    font_draw(chart->canvas, (int)end - font_width(label), (int)y - FONT_HEIGHT - 6, label,
              CHART_INK);
}

Canvas *roofline_picture(const Peaks *peaks, const KernelProfile *const *kernels, size_t count) {
    ChartLayout layout = {WIDTH,         HEIGHT,        range_empty(),
                          range_empty(), .log_x = true, .log_y = true};
    g_autofree Standing *all = g_new(Standing, count + 1);
    unsigned kinds = 0;
    for (size_t i = 0; i < count; i++) {
        Standing own = all[i] = standing_of(peaks, kernels[i]);
        if (own.seconds <= 0 || own.flops <= 0 || own.bytes <= 0) {
            all[i].flops = 0;
            continue;
        }
        double top = peaks->flops_per_s[own.kind], ridge = top / peaks->bytes_per_s;
        double intensity = own.flops / own.bytes, rate = own.flops / own.seconds / 1e9;
        range_include(&layout.x, MIN(intensity / 3, ridge / 30));
        range_include(&layout.x, MAX(intensity * 3, ridge * 30));
        range_include(&layout.y, MIN(rate / 3, top / 30e9));
        range_include(&layout.y, MAX(rate * 2, top * 3 / 1e9));
        g_autofree char *name = font_shorten(kernels[i]->name, WIDEST_NAME);
        chart_plan_legend(&layout, name);
        kinds |= 1U << own.kind;
    }
    if (!kinds)
        return NULL;
    g_autofree char *across = g_strdup_printf("FLOPs for each byte; the slope is %sB/s",
                                              measures_figure(peaks->bytes_per_s).text);
    Chart chart = chart_new(&(PlotStyle){.x = across, .y = "GFLOP/s"}, &layout);
    for (int kind = 0; kind < MATH_KINDS; kind++)
        if (kinds >> kind & 1)
            draw_roof(&chart, peaks, (MathKind)kind);
    for (size_t i = 0; i < count; i++) {
        if (all[i].flops <= 0)
            continue;
        g_autofree char *name = font_shorten(kernels[i]->name, WIDEST_NAME);
        chart_legend(&chart, name, chart_series_colour(i));
        canvas_disc(chart.canvas, chart_x(&chart, all[i].flops / all[i].bytes),
                    chart_y(&chart, all[i].flops / all[i].seconds / 1e9), DOT,
                    chart_series_colour(i));
    }
    return chart.canvas;
}
