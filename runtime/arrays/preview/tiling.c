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

static void walk_axis(const Walk *walk, int level, uint64_t address, uint64_t position) {
    const Tiling *tiling = walk->tiling;
    const IcudaAxis *axis = &tiling->plan.axes[level];
    for (uint64_t place = walk->begin[level]; place < walk->end[level]; place++) {
        uint64_t at = address + place * (uint64_t)axis->stride_bytes;
        uint64_t here = position + place * axis->position_step;
        if (level > 0)
            walk_axis(walk, level - 1, at, here);
        else if (!tiling->left_out || !unwritten_holds(tiling->left_out, at))
            walk->visit(walk->context,
                        scalar_read(tiling->scalar, (void *)(uintptr_t)(at + tiling->shift)), here);
    }
}

void tiling_walk(const Tiling *tiling, unsigned tile, TileVisitor *visit, void *context) {
    Walk walk = start_walk(tiling, tile);
    walk.visit = visit;
    walk.context = context;
    walk_axis(&walk, RANK - 1, tiling->plan.base, 0);
}
