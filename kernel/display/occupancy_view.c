#include "kernel/display/occupancy_view.h"

#include "kernel/display/bundle.h"
#include "kernel/display/plot.h"
#include "kernel/display/table.h"
#include "runtime/shared/numbers.h"

enum { WARP = ARCHITECTURE_WARP_THREADS, MOST_SIZES = ARCHITECTURE_BLOCK_THREADS / WARP };
enum { SHARED_WITHOUT_ASKING_BYTES = 48 << 10 };

static const char *const limit_names[LIMIT_COUNT] = {[LIMIT_WARPS] = "warps",
                                                     [LIMIT_BLOCKS] = "blocks",
                                                     [LIMIT_REGISTERS] = "registers",
                                                     [LIMIT_SHARED] = "shared memory"};

static void add_row(Table *table, int threads, const Occupancy *occupancy, double percent) {
    g_autoptr(GString) limits = g_string_new(NULL);
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        if (occupancy->allowed[limit] == occupancy->blocks)
            g_string_append_printf(limits, "%s%s", limits->len ? ", " : "", limit_names[limit]);
    table_cell(table, "%d", threads);
    table_cell(table, "%.0f%%", percent);
    table_cell(table, "%d", occupancy->blocks);
    table_cell(table, "%d", occupancy->warps);
    table_cell(table, "%s", limits->str);
}

json_t *occupancy_view(const Architecture *architecture, const KernelNeeds *kernel) {
    Occupancy occupancies[MOST_SIZES];
    double sizes[MOST_SIZES], percents[MOST_SIZES];
    int count = (int)divide_up(kernel->largest_block, WARP), most_warps = 0;
    for (int i = 0; i < count; i++) {
        sizes[i] = MIN((i + 1) * WARP, kernel->largest_block);
        occupancies[i] = architecture_occupancy(architecture, (int)sizes[i], kernel->registers,
                                                kernel->shared_bytes);
        percents[i] = 100.0 * occupancies[i].warps / architecture->warps;
        most_warps = MAX(most_warps, occupancies[i].warps);
    }
    Table *table = table_new(
        (const char *[]){">block size", ">occupancy", ">blocks", ">warps", "limited by", NULL});
    g_autoptr(GString) best = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        bool is_best = occupancies[i].warps == most_warps, is_power_of_two = (i & (i + 1)) == 0;
        if (is_best)
            g_string_append_printf(best, "%s%d", best->len ? ", " : "", (int)sizes[i]);
        if (is_best || is_power_of_two)
            add_row(table, (int)sizes[i], &occupancies[i], percents[i]);
    }
    table_note(table, "Best: %.0f%% with blocks of %s threads.",
               100.0 * most_warps / architecture->warps, best->str);
    table_note(table,
               "%s on one multiprocessor of sm_%d: %d registers a thread, %d bytes of shared "
               "memory a block, at most %d threads a block.",
               kernel->name, architecture->capability, kernel->registers, kernel->shared_bytes,
               kernel->largest_block);
    if (kernel->shared_bytes > SHARED_WITHOUT_ASKING_BYTES)
        table_note(table,
                   "Past 48 KiB, a launch needs cudaFuncAttributeMaxDynamicSharedMemorySize.");
    json_t *bundle = table_finish(table);
    PlotCurve curve = {NULL, (size_t)count, sizes, percents};
    bundle_add_picture(bundle, plot_curves(&(PlotStyle){"block size", "occupancy, %", false},
                                           &(PlotCurves){&curve, 1, .from_zero = true}));
    return bundle;
}
