// profile.h: what %profile counts, as data. A count is of all of a kernel's launches, and is a
// whole number unless it is estimated.
#pragma once
#include "runtime/shared/finding.h"
#include "runtime/shared/peaks.h"
#include "runtime/shared/warp_request.h"

typedef enum { MEMORY_GLOBAL, MEMORY_SHARED, MEMORY_LOCAL } MemorySpace;

typedef struct {
    WarpRequest request; // Its addresses count from its array's start.
    double count;
} Pattern;

// One line's accesses to one array, in one direction and through one parameter.
typedef struct {
    const char *place;
    NamedArray array;
    int parameter; // The kernel's that leads to the array, from 0; or -1.
    MemorySpace space;
    Deed deed;
    bool is_matrix; // wmma makes them.
    double requests, lanes, bytes;
    double cost, ideal; // In sectors, or for shared memory in wavefronts.
    double collisions;  // Of an atomic's lanes.
    Bytes worst;        // The Pattern that has cost the most beyond the ideal.
    Bytes patterns;     // The first few different ones, if shared memory has a conflict anywhere.
    // The kernel process adds the source's own words for it, such as "out[x * n + y]".
    const char *text;
} ProfileAccess;

typedef struct {
    const char *place;
    double instructions; // Of warps, in PTX.
    double slots, lanes; // The lanes that those which compute could have had, and did have.
    double doubles;      // The instructions that compute with them.
    bool
        is_scattered; // Its threads at work would fit fewer warps, if they were numbered otherwise.
    bool widens;      // It turns a float into a double.
} ProfileLine;

typedef struct {
    const char *name, *symbol;
    const char *obstacle; // Why it could not be counted, or not to its end; or NULL.
    bool is_estimated;
    uint64_t launches, counted_launches;
    uint64_t block[3], blocks, counted_blocks; // Of its largest launch.
    int shared_bytes, registers;               // Of a block, and of a thread.
    int spill_bytes;                           // The kernel process adds it.
    bool has_double_data;
    double flops[MATH_KINDS];
    double time_us; // Of all its launches.
    LIST(ProfileLine) lines;
    LIST(ProfileAccess) accesses;
} KernelProfile;

typedef struct {
    LIST(KernelProfile) kernels;
    int arch, multiprocessors;
    bool on_cpu;
    Peaks peaks; // Zeros on the CPU device.
} Profile;
