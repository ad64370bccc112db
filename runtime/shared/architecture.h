// architecture.h: what one multiprocessor holds on each generation of GPU, and so how many blocks
// of a kernel it runs at once.
#pragma once

enum { ARCHITECTURE_WARP_THREADS = 32, ARCHITECTURE_BLOCK_THREADS = 1024 };
enum { ARCHITECTURE_REGISTERS = 64 << 10 };

typedef struct {
    int capability; // Such as 90.
    int warps, blocks, shared_bytes;
    int shared_unit_bytes, shared_reserved_bytes; // For each block.
} Architecture;

typedef enum { LIMIT_WARPS, LIMIT_BLOCKS, LIMIT_REGISTERS, LIMIT_SHARED, LIMIT_COUNT } Limit;

typedef struct {
    int blocks, warps;        // Resident at once.
    int allowed[LIMIT_COUNT]; // The blocks that each resource alone would allow.
} Occupancy;

// NULL for a compute capability that is not in the table.
const Architecture *architecture_find(int capability);
// The largest block whose threads can each have `registers`.
int architecture_block_threads(int registers);
// What a block takes of the multiprocessor's shared memory when it asks for `bytes`.
int architecture_block_shared_bytes(const Architecture *architecture, int bytes);
// `shared_bytes` is a block's static and dynamic memory together.
Occupancy architecture_occupancy(const Architecture *architecture, int block_threads, int registers,
                                 int shared_bytes);

// A set of devices fits a uint64_t.
enum { DEVICE_MAX_COUNT = 64 };
