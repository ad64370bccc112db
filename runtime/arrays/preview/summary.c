#include "runtime/arrays/preview/summary.h"

#include <math.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/preview/reduction.h"
#include "runtime/base/running.h"

typedef struct {
    IcudaScale scale;
    uint64_t *bins;
    IcudaPixel pixel;
} Scaling;

static void count_more(uint64_t *total, uint64_t *first, uint64_t more, uint64_t position) {
    if (more && (!*total || position < *first))
        *first = position;
    *total += more;
}

static void widen(Summary *summary, long double least, long double most) {
    if (!summary->finite || least < summary->min)
        summary->min = least;
    if (!summary->finite || most > summary->max)
        summary->max = most;
}

void summary_merge(Summary *into, const Summary *part) {
    if (part->finite)
        widen(into, part->min, part->max);
    into->sum += part->sum;
    into->finite += part->finite;
    count_more(&into->nans, &into->first_nan, part->nans, part->first_nan);
    count_more(&into->infinities, &into->first_infinity, part->infinities, part->first_infinity);
    into->minus_infinities += part->minus_infinities;
}

static void add_to_summary(void *context, long double number, uint64_t position) {
    Summary *summary = context;
    if (isfinite(number)) {
        widen(summary, number, number);
        summary->sum += number;
        summary->finite++;
    } else if (isnan(number)) {
        count_more(&summary->nans, &summary->first_nan, 1, position);
    } else {
        count_more(&summary->infinities, &summary->first_infinity, 1, position);
        summary->minus_infinities += number < 0;
    }
}

static void add_to_bin(void *context, long double number, uint64_t position) {
    (void)position;
    Scaling *scaling = context;
    if (isfinite(number))
        scaling->bins[(int)icuda_scaled(&scaling->scale, (double)number)]++;
}

static void add_to_pixel(void *context, long double number, uint64_t position) {
    (void)position;
    Scaling *scaling = context;
    icuda_pixel_add(&scaling->pixel, icuda_scaled(&scaling->scale, (double)number));
}

static bool walk(const Tiling *tiling, unsigned tile, TileVisitor *visit, void *context,
                 Error *err) {
    if (!running_may_continue(err))
        return false;
    tiling_walk(tiling, tile, visit, context);
    return true;
}

Summary *summary_of_tiles(const Tiling *tiling, Error *err) {
    g_autofree Summary *tiles = g_new0(Summary, tiling->plan.tiles);
    if (access_is_on_device(tiling->plan.base))
        return reduction_summarise(tiling, tiles, err) ? g_steal_pointer(&tiles) : NULL;
    for (unsigned tile = 0; tile < tiling->plan.tiles; tile++)
        if (!walk(tiling, tile, add_to_summary, &tiles[tile], err))
            return NULL;
    return g_steal_pointer(&tiles);
}

bool summary_of_all(const View *numbers, Summary *all, Error *err) {
    Tiling tiling = tiling_for_blocks(numbers, CELLS_ONE);
    g_autofree Summary *tiles = summary_of_tiles(&tiling, err);
    *all = (Summary){0};
    for (unsigned tile = 0; tiles && tile < tiling.plan.tiles; tile++)
        summary_merge(all, &tiles[tile]);
    return tiles != NULL;
}

bool summary_count_bins(const View *numbers, IcudaScale scale, uint64_t *bins, Error *err) {
    Tiling tiling = tiling_for_blocks(numbers, CELLS_ONE);
    if (access_is_on_device(numbers->base))
        return reduction_count_bins(&tiling, scale, bins, err);
    Scaling scaling = {.scale = scale, .bins = bins};
    for (unsigned tile = 0; tile < tiling.plan.tiles; tile++)
        if (!walk(&tiling, tile, add_to_bin, &scaling, err))
            return false;
    return true;
}

uint8_t *summary_shrink(const Tiling *tiling, IcudaScale scale, Error *err) {
    g_autofree uint8_t *levels = g_malloc(tiling->plan.tiles);
    if (access_is_on_device(tiling->plan.base))
        return reduction_shrink(tiling, scale, levels, err) ? g_steal_pointer(&levels) : NULL;
    for (unsigned tile = 0; tile < tiling->plan.tiles; tile++) {
        Scaling scaling = {.scale = scale};
        if (!walk(tiling, tile, add_to_pixel, &scaling, err))
            return NULL;
        levels[tile] = icuda_pixel_level(&scaling.pixel);
    }
    return g_steal_pointer(&levels);
}
