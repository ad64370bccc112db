// warp_request.h: what one warp's access costs the memory system, by the rules that Nsight Compute
// counts with. docs/profiling.md states them.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { REQUEST_LANES = 32, SECTOR_BYTES = 32, BANK_COUNT = 32, BANK_BYTES = 4 };
enum { WAVEFRONT_BYTES = BANK_COUNT * BANK_BYTES };

// How shared memory serves lanes that ask for the same.
typedef enum {
    SERVED_LOAD,  // Once, and a wide load's phases may merge.
    SERVED_STORE, // Once. So is a matrix's load, and an atomic that only counts.
    SERVED_APART, // An atomic: each in its turn.
} Service;

typedef struct {
    uint64_t addresses[REQUEST_LANES]; // Each is a multiple of `width`.
    uint32_t lanes;                    // A bit for each that takes part.
    uint32_t width;                    // In bytes, up to 32.
    Service service;
    // The compiler may have made it of narrower accesses, of this width, which is else the same.
    uint32_t part_width;
} WarpRequest;

unsigned request_sectors(const WarpRequest *request);
unsigned request_wavefronts(const WarpRequest *request);
// The least that so many lanes could cost, and no more than `cost`.
unsigned request_ideal(const WarpRequest *request, unsigned cost, bool is_shared);
// The lanes whose address an earlier lane has too.
unsigned request_collisions(const WarpRequest *request);
