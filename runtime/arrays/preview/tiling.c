#include "runtime/arrays/preview/tiling.h"

#include <stdlib.h>

#include "runtime/arrays/scalars.h"
#include "runtime/shared/numbers.h"

enum {
    RANK = ICUDA_SUMMARY_RANK,
    WARP = 32,
    LONG_LOOP = 32,
    ENOUGH_TILES = 512,
    SMALL_TILE = 4096,       // Numbers; not worth cutting again.
    NUMBERS_PER_THREAD = 32, // With fewer, merging would cost more than reading.
    SHORT_ROW = 8,
    ROWS_AHEAD = 4,
    LINE_BYTES = 64,
    PREFETCH_BYTES = 1024,
};

static int by_stride(const void *left, const void *right) {
    const IcudaAxis *a = left, *b = right;
    if ((a->length == 1) != (b->length == 1))
        return a->length == 1 ? 1 : -1;
    return compare_numbers(llabs(a->stride_bytes), llabs(b->stride_bytes));
}

// Its axes are in the order of memory, innermost first.
static Tiling start_tiling(const View *numbers, Cells cells) {
    Tiling tiling = {{.base = numbers->base, .tiles = 1, .threads = 1},
                     numbers->element.scalar,
                     .left_out = numbers->left_out};
    uint64_t position_step = 1;
    for (int dimension = RANK - 1; dimension >= 0; dimension--) {
        bool exists = dimension < numbers->rank;
        tiling.plan.axes[dimension] = (IcudaAxis){
            .length = exists ? numbers->extents[dimension] : 1,
            .stride_bytes = exists ? numbers->stride_bytes[dimension] : 0,
            .position_step = position_step,
            .cuts = cells.along[dimension],
            .threads = 1,
            .dimension = dimension,
        };
        position_step *= tiling.plan.axes[dimension].length;
        tiling.plan.tiles *= cells.along[dimension];
    }
    qsort(tiling.plan.axes, RANK, sizeof *tiling.plan.axes, by_stride);
    return tiling;
}

// How many places a thread has along `axis`, at most.
static uint64_t share(const IcudaAxis *axis) {
    uint64_t parts = (uint64_t)axis->cuts * axis->threads;
    return (axis->length + parts - 1) / parts;
}

// Failing that, the axis with the longest share.
static IcudaAxis *innermost_with_share(IcudaTiling *plan, uint64_t enough) {
    IcudaAxis *longest = plan->axes;
    for (IcudaAxis *axis = plan->axes; axis < plan->axes + RANK && share(longest) < enough; axis++)
        longest = share(axis) > share(longest) ? axis : longest;
    return longest;
}

static void finish_tiling(IcudaTiling *plan) {
    unsigned tile_step = 1, thread_step = 1;
    for (IcudaAxis *axis = plan->axes; axis < plan->axes + RANK; axis++) {
        axis->tile_step = tile_step;
        axis->thread_step = thread_step;
        tile_step *= axis->cuts;
        thread_step *= axis->threads;
    }
    IcudaAxis *inner = innermost_with_share(plan, LONG_LOOP), first = plan->axes[0];
    plan->axes[0] = *inner;
    *inner = first;
}

// A multiple of the picture's cuts keeps each tile within one cell.
static void cut_further(IcudaTiling *plan, uint64_t count) {
    for (IcudaAxis *axis = plan->axes + RANK - 1;; axis--) {
        while (plan->tiles < ENOUGH_TILES && count / plan->tiles > SMALL_TILE &&
               axis->length / axis->cuts >= 2) {
            axis->cuts *= 2;
            plan->tiles *= 2;
        }
        if (axis == plan->axes)
            return;
    }
}

// A warp takes the innermost places there are. More threads follow it while few would be idle.
static void double_threads(IcudaTiling *plan) {
    innermost_with_share(plan, plan->threads < WARP ? 2 : 4)->threads *= 2;
    plan->threads *= 2;
}

Tiling tiling_for_blocks(const View *numbers, Cells cells) {
    Tiling tiling = start_tiling(numbers, cells);
    IcudaTiling *plan = &tiling.plan;
    uint64_t count = view_count(numbers);
    cut_further(plan, count);
    while (plan->threads < WARP || (plan->threads < ICUDA_SUMMARY_THREADS &&
                                    count / plan->tiles / plan->threads > NUMBERS_PER_THREAD))
        double_threads(plan);
    finish_tiling(plan);
    return tiling;
}

Tiling tiling_for_threads(const View *numbers, Cells cells) {
    Tiling tiling = start_tiling(numbers, cells);
    finish_tiling(&tiling.plan);
    return tiling;
}

static unsigned cut_of(const IcudaAxis *axis, unsigned tile) {
    return tile / axis->tile_step % axis->cuts;
}

unsigned tiling_cell(const Tiling *tiling, unsigned tile, Cells cells, int dimension) {
    const IcudaAxis *axis = tiling->plan.axes;
    while (axis->dimension != dimension)
        axis++;
    return cut_of(axis, tile) / (axis->cuts / cells.along[dimension]);
}

typedef struct {
    const Tiling *tiling;
    uint64_t begin[RANK], end[RANK];
    int order[RANK]; // Of the axes, the innermost first.
    TileVisitor *visit;
    void *context;
} Walk;

static Walk start_walk(const Tiling *tiling, unsigned tile) {
    Walk walk = {.tiling = tiling};
    for (int i = 0; i < RANK; i++) {
        const IcudaAxis *axis = &tiling->plan.axes[i];
        walk.begin[i] = icuda_cut_start(axis, cut_of(axis, tile));
        walk.end[i] = icuda_cut_start(axis, cut_of(axis, tile) + 1);
    }
    return walk;
}

static View view_of_tile(const Tiling *tiling, unsigned tile) {
    Walk walk = start_walk(tiling, tile);
    View view = {
        .base = tiling->plan.base, .element.size = scalar_size(tiling->scalar), .rank = RANK};
    for (int i = 0; i < RANK; i++) {
        view.extents[i] = walk.end[i] - walk.begin[i];
        view.stride_bytes[i] = tiling->plan.axes[i].stride_bytes;
        view.base += walk.begin[i] * (uint64_t)view.stride_bytes[i];
    }
    return view;
}

uint64_t tiling_count(const Tiling *tiling, unsigned tile) {
    View view = view_of_tile(tiling, tile);
    return view_count(&view);
}

uint64_t tiling_count_left_out(const Tiling *tiling, unsigned tile) {
    if (!tiling->left_out)
        return 0;
    View view = view_of_tile(tiling, tile);
    Lattice lattice = view_lattice(&view);
    g_auto(Unwritten) found = unwritten_among(&lattice, tiling->left_out);
    return found.count;
}

Stretch tiling_span(const Tiling *tiling, unsigned tile) {
    View view = view_of_tile(tiling, tile);
    uint64_t low, bytes;
    view_span(&view, &low, &bytes);
    return (Stretch){low, low + bytes};
}

static void visit_row(const Walk *walk, const IcudaAxis *axis, uint64_t address, uint64_t position,
                      uint64_t begin, uint64_t end) {
    if (begin < end)
        walk->visit(walk->context,
                    (TileRow){(const char *)(address + begin * (uint64_t)axis->stride_bytes +
                                             walk->tiling->shift),
                              axis->stride_bytes, end - begin,
                              position + begin * axis->position_step, axis->position_step});
}

static void walk_row(const Walk *walk, int index, uint64_t address, uint64_t position) {
    const IcudaAxis *axis = &walk->tiling->plan.axes[index];
    const GArray *left_out = walk->tiling->left_out;
    uint64_t begin = walk->begin[index], end = walk->end[index];
    for (uint64_t place = begin; left_out && place < end; place++) {
        if (!unwritten_holds(left_out, address + place * (uint64_t)axis->stride_bytes))
            continue;
        visit_row(walk, axis, address, position, begin, place);
        begin = place + 1;
    }
    visit_row(walk, axis, address, position, begin, end);
}

// A tile's rows are short and far apart, which a processor does not foresee.
static void prefetch_row(const Walk *walk, uint64_t address) {
    int index = walk->order[0];
    int64_t stride_bytes = walk->tiling->plan.axes[index].stride_bytes;
    uint64_t bytes = (walk->end[index] - walk->begin[index]) * (uint64_t)stride_bytes;
    address += walk->tiling->shift + walk->begin[index] * (uint64_t)stride_bytes;
    for (uint64_t at = 0; stride_bytes > 0 && at < MIN(bytes + LINE_BYTES, PREFETCH_BYTES);
         at += LINE_BYTES)
        __builtin_prefetch((const void *)(address + at));
}

static void walk_axis(const Walk *walk, int level, uint64_t address, uint64_t position) {
    int index = walk->order[level];
    const IcudaAxis *axis = &walk->tiling->plan.axes[index];
    if (level == 0) {
        walk_row(walk, index, address, position);
        return;
    }
    for (uint64_t place = walk->begin[index]; place < walk->end[index]; place++) {
        uint64_t at = address + place * (uint64_t)axis->stride_bytes;
        if (level == 1 && place + ROWS_AHEAD < walk->end[index])
            prefetch_row(walk, at + ROWS_AHEAD * (uint64_t)axis->stride_bytes);
        walk_axis(walk, level - 1, at, position + place * axis->position_step);
    }
}

// The order of memory, but that an axis with only a few places would make poor rows.
static bool is_further_out(const Walk *walk, int a, int b) {
    uint64_t length_a = MIN(walk->end[a] - walk->begin[a], SHORT_ROW),
             length_b = MIN(walk->end[b] - walk->begin[b], SHORT_ROW);
    const IcudaAxis *axes = walk->tiling->plan.axes;
    return length_a != length_b ? length_a < length_b
                                : llabs(axes[a].stride_bytes) > llabs(axes[b].stride_bytes);
}

void tiling_walk(const Tiling *tiling, unsigned tile, TileVisitor *visit, void *context) {
    Walk walk = start_walk(tiling, tile);
    walk.visit = visit;
    walk.context = context;
    for (int index = 0; index < RANK; index++) {
        int level = index;
        for (; level > 0 && is_further_out(&walk, walk.order[level - 1], index); level--)
            walk.order[level] = walk.order[level - 1];
        walk.order[level] = index;
    }
    walk_axis(&walk, RANK - 1, tiling->plan.base, 0);
}
