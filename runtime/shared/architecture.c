#include "runtime/shared/architecture.h"

#include <glib.h>
#include <stdbool.h>

#include "runtime/shared/numbers.h"

enum {
    REGISTER_BANKS = 4,  // A warp's registers all lie in one.
    REGISTER_UNIT = 256, // A warp gets a multiple of this.
    KIB = 1 << 10,
};

static const Architecture architectures[] = {
    {50, 64, 32, 64 * KIB, 256, 0},     {52, 64, 32, 96 * KIB, 256, 0},
    {60, 64, 32, 64 * KIB, 256, 0},     {61, 64, 32, 96 * KIB, 256, 0},
    {70, 64, 32, 96 * KIB, 256, 0},     {72, 64, 32, 96 * KIB, 256, 0},
    {75, 32, 16, 64 * KIB, 256, 0},     {80, 64, 32, 164 * KIB, 128, KIB},
    {86, 48, 16, 100 * KIB, 128, KIB},  {87, 48, 16, 164 * KIB, 128, KIB},
    {88, 48, 16, 100 * KIB, 128, KIB},  {89, 48, 24, 100 * KIB, 128, KIB},
    {90, 64, 32, 228 * KIB, 128, KIB},  {100, 64, 32, 228 * KIB, 128, KIB},
    {101, 48, 24, 228 * KIB, 128, KIB}, {103, 64, 32, 228 * KIB, 128, KIB},
    {110, 48, 24, 228 * KIB, 128, KIB}, {120, 48, 24, 100 * KIB, 128, KIB},
    {121, 48, 24, 100 * KIB, 128, KIB},
};

const Architecture *architecture_find(int capability) {
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
        if (architectures[i].capability == capability)
            return &architectures[i];
    return NULL;
}

static int warps_with(int registers, int banks) {
    int warp_registers =
        (int)round_up((uint64_t)MAX(registers, 1) * ARCHITECTURE_WARP_THREADS, REGISTER_UNIT);
    return ARCHITECTURE_REGISTERS / banks / warp_registers * banks;
}

int architecture_block_threads(int registers) {
    return MIN(ARCHITECTURE_BLOCK_THREADS,
               warps_with(registers, REGISTER_BANKS) * ARCHITECTURE_WARP_THREADS);
}

int architecture_block_shared_bytes(const Architecture *architecture, int bytes) {
    return (int)round_up(bytes + architecture->shared_reserved_bytes,
                         architecture->shared_unit_bytes);
}

Occupancy architecture_occupancy(const Architecture *architecture, int block_threads, int registers,
                                 int shared_bytes) {
    int warps = (int)divide_up(block_threads, ARCHITECTURE_WARP_THREADS);
    int shared = architecture_block_shared_bytes(architecture, shared_bytes);
    // sm_60 has two banks, but runs no block that would not fit in four.
    bool has_two = architecture->capability == 60 && warps_with(registers, REGISTER_BANKS) >= warps;
    int banks = has_two ? 2 : REGISTER_BANKS;
    Occupancy occupancy = {
        .blocks = G_MAXINT,
        .allowed = {[LIMIT_WARPS] = architecture->warps / warps,
                    [LIMIT_BLOCKS] = architecture->blocks,
                    [LIMIT_REGISTERS] = warps_with(registers, banks) / warps,
                    [LIMIT_SHARED] = shared ? architecture->shared_bytes / shared : G_MAXINT}};
    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        occupancy.blocks = MIN(occupancy.blocks, occupancy.allowed[limit]);
    occupancy.warps = occupancy.blocks * warps;
    return occupancy;
}
