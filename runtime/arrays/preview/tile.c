#include "runtime/arrays/preview/tile.h"

#include <math.h>

#include "runtime/arrays/batch.h"

// An array of up to this many numbers is summed in long doubles, and a larger one as on a GPU.
enum { MOST_SUMMED_SLOWLY = 256 << 10 };

// Batches, which gather numbers across a tile's rows

typedef void BatchVisitor(void *context, const double *numbers, size_t count);

typedef struct {
    IcudaScalar scalar;
    BatchVisitor *visit;
    void *context;
    size_t count;
    double *numbers;
} Batch;

static void add_to_batch(void *context, TileRow row) {
    Batch *batch = context;
    for (uint64_t done = 0, count; done < row.count; done += count) {
        count = MIN(row.count - done, BATCH_COUNT - batch->count);
        batch_read(batch->scalar, row.first + (int64_t)done * row.stride_bytes, row.stride_bytes,
                   count, batch->numbers + batch->count);
        batch->count = (batch->count + count) % BATCH_COUNT;
        if (!batch->count)
            batch->visit(batch->context, batch->numbers, BATCH_COUNT);
    }
}

static void walk_in_batches(const Tiling *tiling, unsigned tile, BatchVisitor *visit,
                            void *context) {
    _Alignas(64) double numbers[BATCH_COUNT];
    Batch batch = {tiling->scalar, visit, context, 0, numbers};
    tiling_walk(tiling, tile, add_to_batch, &batch);
    if (batch.count)
        visit(context, numbers, batch.count);
}

// Summaries

static void count_more(uint64_t *total, uint64_t *first, uint64_t more, uint64_t position) {
    if (more && (!*total || position < *first))
        *first = position;
    *total += more;
}

static void add_finite(Summary *summary, long double least, long double most, long double sum,
                       uint64_t count) {
    if (count && (!summary->finite || least < summary->min))
        summary->min = least;
    if (count && (!summary->finite || most > summary->max))
        summary->max = most;
    summary->sum += sum;
    summary->finite += count;
}

void summary_merge(Summary *into, const Summary *part) {
    add_finite(into, part->min, part->max, part->sum, part->finite);
    count_more(&into->nans, &into->first_nan, part->nans, part->first_nan);
    count_more(&into->infinities, &into->first_infinity, part->infinities, part->first_infinity);
    into->minus_infinities += part->minus_infinities;
}

typedef struct {
    IcudaScalar scalar;
    bool is_slow;
    Summary summary;
} Summing;

static void add_numbers(void *context, const double *numbers, size_t count) {
    Summing *summing = context;
    Summary *summary = &summing->summary;
    BatchFigures figures = batch_summarise(numbers, count);
    long double sum = figures.sum;
    if (summing->is_slow || !isfinite(figures.sum)) {
        sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += isfinite(numbers[i]) ? numbers[i] : 0;
    }
    add_finite(summary, figures.min, figures.max, sum, count - figures.nans - figures.infinities);
    summary->nans += figures.nans;
    summary->infinities += figures.infinities;
    summary->minus_infinities += figures.minus_infinities;
}

static void add_wide_row(void *context, TileRow row) {
    Summing *summing = context;
    WideFigures figures =
        batch_summarise_wide(summing->scalar, row.first, row.stride_bytes, row.count);
    add_finite(&summing->summary, figures.min, figures.max, figures.sum, row.count);
}

// It reads no further than the first NaN and the first infinity that have been found so far.
static void locate_in_row(void *context, TileRow row) {
    Summing *summing = context;
    Summary *summary = &summing->summary;
    double numbers[BATCH_COUNT];
    for (uint64_t i = 0, position = row.position;
         i < row.count && position < MAX(summary->first_nan, summary->first_infinity);
         i++, position += row.position_step) {
        if (i % BATCH_COUNT == 0)
            batch_read(summing->scalar, row.first + (int64_t)i * row.stride_bytes, row.stride_bytes,
                       MIN(row.count - i, BATCH_COUNT), numbers);
        if (isnan(numbers[i % BATCH_COUNT]))
            summary->first_nan = MIN(summary->first_nan, position);
        else if (isinf(numbers[i % BATCH_COUNT]))
            summary->first_infinity = MIN(summary->first_infinity, position);
    }
}

Summary tile_summarise(const Tiling *tiling, unsigned tile) {
    uint64_t count = 1;
    for (int axis = 0; axis < ICUDA_SUMMARY_RANK; axis++)
        count *= tiling->plan.axes[axis].length;
    Summing summing = {tiling->scalar, .is_slow = count <= MOST_SUMMED_SLOWLY};
    Summary *summary = &summing.summary;
    if (tiling->scalar == ICUDA_I64 || tiling->scalar == ICUDA_U64)
        tiling_walk(tiling, tile, add_wide_row, &summing);
    else
        walk_in_batches(tiling, tile, add_numbers, &summing);
    summary->first_nan = summary->nans ? UINT64_MAX : 0;
    summary->first_infinity = summary->infinities ? UINT64_MAX : 0;
    if (summary->nans || summary->infinities)
        tiling_walk(tiling, tile, locate_in_row, &summing);
    return *summary;
}

// Bins and pixels

typedef struct {
    IcudaScale scale;
    uint64_t *bins;
    IcudaPixel pixel;
} Scaling;

static void add_to_bins(void *context, const double *numbers, size_t count) {
    const Scaling *scaling = context;
    for (size_t i = 0; i < count; i++)
        if (isfinite(numbers[i]))
            scaling->bins[(int)icuda_scaled(&scaling->scale, numbers[i])]++;
}

void tile_count_bins(const Tiling *tiling, unsigned tile, IcudaScale scale, uint64_t *bins) {
    walk_in_batches(tiling, tile, add_to_bins, &(Scaling){scale, .bins = bins});
}

static void add_to_pixel(void *context, const double *numbers, size_t count) {
    Scaling *scaling = context;
    IcudaPixel pixel = scaling->pixel;
    for (size_t i = 0; i < count; i++)
        icuda_pixel_add(&pixel, icuda_scaled(&scaling->scale, numbers[i]));
    scaling->pixel = pixel;
}

uint8_t tile_level(const Tiling *tiling, unsigned tile, IcudaScale scale) {
    Scaling scaling = {.scale = scale};
    walk_in_batches(tiling, tile, add_to_pixel, &scaling);
    return scaling.pixel.count > 0 ? icuda_pixel_level(&scaling.pixel) : 0;
}
