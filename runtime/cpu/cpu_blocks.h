// cpu_blocks.h: the bytes behind the CPU device's allocations.
//
// A block is a memfd, mapped once wherever the system likes. The addresses that programs hold are
// never readable; each slot only notes which block lies behind it.
#pragma once
#include <stddef.h>

#include "runtime/cpu/regions.h"

typedef struct CpuBlock CpuBlock;

// A descriptor for a new block of `bytes`, or -1.
int cpu_block_file(size_t bytes);
// Borrows `fd`. NULL if it cannot be mapped.
CpuBlock *cpu_block_open(int ordinal, size_t bytes, int fd);
void cpu_block_close(CpuBlock *block);
int cpu_block_ordinal(const CpuBlock *block);
size_t cpu_block_bytes(const CpuBlock *block);

// Puts `block`, or nothing if it is NULL, behind `bytes` from `address`.
void cpu_blocks_place(CpuBlock *block, uint64_t address, size_t bytes);
// Makes a new allocation hold garbage. A large one gets it piece by piece, as it is first touched.
void cpu_blocks_spoil(uint64_t address, size_t bytes);
// regions_find, for an address in the slots.
bool cpu_blocks_find(uint64_t address, Region *region);
// Whether `address` is in an allocation on one of `devices`, which has a bit for each.
bool cpu_blocks_is_on(uint64_t address, uint64_t devices);
// Where all of `bytes` from `address` lie in this process; NULL unless one allocation holds them.
// `overwrites` promises that the caller writes them all.
char *cpu_blocks_reach(uint64_t address, size_t bytes, bool overwrites);

// What memory that nothing has written holds: absurd as any type of number, and as a pointer.
void cpu_fill_with_garbage(void *bytes, size_t count);
