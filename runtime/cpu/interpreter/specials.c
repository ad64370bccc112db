#include "runtime/cpu/interpreter/specials.h"

#include <time.h>

#include "runtime/cpu/interpreter/block.h"

enum { X, Y, Z };
enum { LANES_BELOW = 1, LANE_ITSELF = 2, LANES_ABOVE = 4 };

static uint64_t axis_of(unsigned x, unsigned y, unsigned z, int axis) {
    return axis == X ? x : axis == Y ? y : z;
}

uint3 specials_thread_index(const Warp *warp, unsigned lane) {
    dim3 size = warp->block->launch->grid->block;
    unsigned thread = warp->first_thread + lane;
    return (uint3){thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
}

static uint64_t thread_index(const Warp *warp, unsigned lane, int axis) {
    uint3 index = specials_thread_index(warp, lane);
    return axis_of(index.x, index.y, index.z, axis);
}

static uint64_t lane_index(const Warp *warp, unsigned lane, int unused) {
    (void)warp, (void)unused;
    return lane;
}

static uint64_t lane_mask(const Warp *warp, unsigned lane, int which) {
    (void)warp;
    Mask itself = 1U << lane, below = itself - 1;
    return (which & LANES_BELOW ? below : 0) | (which & LANE_ITSELF ? itself : 0) |
           (which & LANES_ABOVE ? ~(below | itself) : 0);
}

static uint64_t block_index(const Warp *warp, unsigned lane, int axis) {
    (void)lane;
    uint3 index = warp->block->index;
    return axis_of(index.x, index.y, index.z, axis);
}

enum {
    BLOCK_SIZE = 0,
    GRID_SIZE = 3,
    WARP_INDEX = 6,
    MULTIPROCESSOR,
    MULTIPROCESSORS,
    DYNAMIC_SHARED,
    ALL_SHARED,
    RESERVED_SHARED,
    WORKSPACE_HIGH,
    WORKSPACE_LOW,
};

static uint64_t about_launch(const Warp *warp, unsigned lane, int what) {
    (void)lane;
    const Block *block = warp->block;
    const Grid *grid = block->launch->grid;
    uint64_t workspace = block->launch->workspace;
    unsigned multiprocessors = (unsigned)MAX(grid->multiprocessors, 1);
    const uint64_t values[] = {grid->block.x,
                               grid->block.y,
                               grid->block.z,
                               grid->grid.x,
                               grid->grid.y,
                               grid->grid.z,
                               [WARP_INDEX] = warp->first_thread / LANES,
                               [MULTIPROCESSOR] = block->number % multiprocessors,
                               [MULTIPROCESSORS] = multiprocessors,
                               [DYNAMIC_SHARED] = grid->shared_bytes,
                               [ALL_SHARED] = block->shared_bytes,
                               [RESERVED_SHARED] = block->reserved_shared_offset,
                               [WORKSPACE_HIGH] = workspace >> 32,
                               [WORKSPACE_LOW] = (uint32_t)workspace};
    return values[what];
}

enum {
    CLUSTER_INDEX = 0,
    CLUSTER_COUNT = 3,
    INDEX_IN_CLUSTER = 6,
    CLUSTER_SIZE = 9,
    RANK = 12,
    RANK_COUNT,
};

static uint64_t about_cluster(const Warp *warp, unsigned lane, int what) {
    const Block *block = warp->block;
    dim3 size = block->launch->grid->cluster, counts = grid_in_clusters(block->launch->grid);
    uint64_t index = block_index(warp, lane, what % 3),
             own = axis_of(size.x, size.y, size.z, what % 3);
    const uint64_t values[] = {index / own, axis_of(counts.x, counts.y, counts.z, what % 3),
                               index % own, own};
    return what < RANK ? values[what / 3] : what == RANK ? block->rank : block->cluster->size;
}

static uint64_t fixed(const Warp *warp, unsigned lane, int value) {
    (void)warp, (void)lane;
    return (uint64_t)value;
}

// The clocks tick once a nanosecond.
// An observed block's clock goes by its own readings, so that it is the same on every run.
static uint64_t now(const Warp *warp, unsigned lane G_GNUC_UNUSED, int shift) {
    if (warp->block->observation)
        return (warp->block->observed_ns += 1000) >> shift;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return ((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec) >> shift;
}

static const Special specials[] = {
    {"%tid.x", CHANGES_BY_THREAD, thread_index, X},
    {"%tid.y", CHANGES_BY_THREAD, thread_index, Y},
    {"%tid.z", CHANGES_BY_THREAD, thread_index, Z},
    {"%ctaid.x", CHANGES_BY_BLOCK, block_index, X},
    {"%ctaid.y", CHANGES_BY_BLOCK, block_index, Y},
    {"%ctaid.z", CHANGES_BY_BLOCK, block_index, Z},
    {"%ntid.x", CHANGES_BY_THREAD, about_launch, BLOCK_SIZE + X},
    {"%ntid.y", CHANGES_BY_THREAD, about_launch, BLOCK_SIZE + Y},
    {"%ntid.z", CHANGES_BY_THREAD, about_launch, BLOCK_SIZE + Z},
    {"%nctaid.x", CHANGES_BY_THREAD, about_launch, GRID_SIZE + X},
    {"%nctaid.y", CHANGES_BY_THREAD, about_launch, GRID_SIZE + Y},
    {"%nctaid.z", CHANGES_BY_THREAD, about_launch, GRID_SIZE + Z},
    {"%clusterid.x", CHANGES_BY_BLOCK, about_cluster, CLUSTER_INDEX + X},
    {"%clusterid.y", CHANGES_BY_BLOCK, about_cluster, CLUSTER_INDEX + Y},
    {"%clusterid.z", CHANGES_BY_BLOCK, about_cluster, CLUSTER_INDEX + Z},
    {"%nclusterid.x", CHANGES_BY_THREAD, about_cluster, CLUSTER_COUNT + X},
    {"%nclusterid.y", CHANGES_BY_THREAD, about_cluster, CLUSTER_COUNT + Y},
    {"%nclusterid.z", CHANGES_BY_THREAD, about_cluster, CLUSTER_COUNT + Z},
    {"%cluster_ctaid.x", CHANGES_BY_BLOCK, about_cluster, INDEX_IN_CLUSTER + X},
    {"%cluster_ctaid.y", CHANGES_BY_BLOCK, about_cluster, INDEX_IN_CLUSTER + Y},
    {"%cluster_ctaid.z", CHANGES_BY_BLOCK, about_cluster, INDEX_IN_CLUSTER + Z},
    {"%cluster_nctaid.x", CHANGES_BY_THREAD, about_cluster, CLUSTER_SIZE + X},
    {"%cluster_nctaid.y", CHANGES_BY_THREAD, about_cluster, CLUSTER_SIZE + Y},
    {"%cluster_nctaid.z", CHANGES_BY_THREAD, about_cluster, CLUSTER_SIZE + Z},
    {"%cluster_ctarank", CHANGES_BY_THREAD, about_cluster, RANK},
    {"%cluster_nctarank", CHANGES_BY_THREAD, about_cluster, RANK_COUNT},
    {"%laneid", CHANGES_BY_THREAD, lane_index, 0},
    {"%lanemask_eq", CHANGES_BY_THREAD, lane_mask, LANE_ITSELF},
    {"%lanemask_lt", CHANGES_BY_THREAD, lane_mask, LANES_BELOW},
    {"%lanemask_le", CHANGES_BY_THREAD, lane_mask, LANES_BELOW | LANE_ITSELF},
    {"%lanemask_gt", CHANGES_BY_THREAD, lane_mask, LANES_ABOVE},
    {"%lanemask_ge", CHANGES_BY_THREAD, lane_mask, LANES_ABOVE | LANE_ITSELF},
    {"%warpid", CHANGES_BY_THREAD, about_launch, WARP_INDEX},
    {"%nwarpid", CHANGES_BY_THREAD, fixed, 64},
    {"WARP_SZ", CHANGES_BY_THREAD, fixed, LANES},
    {"%gridid", CHANGES_BY_THREAD, fixed, 1},
    {"%smid", CHANGES_BY_BLOCK, about_launch, MULTIPROCESSOR},
    {"%nsmid", CHANGES_BY_THREAD, about_launch, MULTIPROCESSORS},
    {"%dynamic_smem_size", CHANGES_BY_THREAD, about_launch, DYNAMIC_SHARED},
    {"%total_smem_size", CHANGES_BY_THREAD, about_launch, ALL_SHARED},
    {"%reserved_smem_offset_1", CHANGES_BY_THREAD, about_launch, RESERVED_SHARED},
    // Cooperative groups find a grid's barrier through these two.
    {"%envreg1", CHANGES_BY_THREAD, about_launch, WORKSPACE_HIGH},
    {"%envreg2", CHANGES_BY_THREAD, about_launch, WORKSPACE_LOW},
    {"%clock", CHANGES_WITH_TIME, now, 0},
    {"%clock_hi", CHANGES_WITH_TIME, now, 32},
    {"%clock64", CHANGES_WITH_TIME, now, 0},
    {"%globaltimer", CHANGES_WITH_TIME, now, 0},
    {"%globaltimer_lo", CHANGES_WITH_TIME, now, 0},
    {"%globaltimer_hi", CHANGES_WITH_TIME, now, 32},
};

const Special *specials_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(specials); i++)
        if (g_str_equal(name, specials[i].name))
            return &specials[i];
    return NULL;
}

bool specials_differ_by_lane(const Special *special) {
    return special->read == thread_index || special->read == lane_index ||
           special->read == lane_mask;
}
