// backing.h: the bytes behind the CPU device's allocations.
//
// A block of memory is a memfd, mapped once wherever the system likes. The addresses that programs
// hold are never readable; each slot only notes which block lies behind it.
#pragma once
#include <stddef.h>

#include "runtime/cpu/interpreter/regions.h"

typedef struct Backing Backing;

// A descriptor for a new block of `bytes`, or -1.
int backing_file(size_t bytes);
// Borrows `fd`. NULL if it cannot be mapped.
Backing *backing_open(int ordinal, size_t bytes, int fd);
void backing_close(Backing *block);
int backing_ordinal(const Backing *block);
size_t backing_bytes(const Backing *block);

// Puts `block`, or nothing if it is NULL, behind `bytes` from `address`.
void backing_place(Backing *block, uint64_t address, size_t bytes);
// Makes a new allocation hold garbage. A large one gets it piece by piece, as it is first touched.
void backing_spoil(uint64_t address, size_t bytes);
// regions_find, for an address in the slots.
bool backing_find(uint64_t address, Region *region);
// Whether `address` is in an allocation on one of `devices`, which has a bit for each.
bool backing_is_on(uint64_t address, uint64_t devices);
// Where all of `bytes` from `address` lie in this process; NULL unless one allocation holds them.
// `overwrites` promises that the caller writes them all.
char *backing_reach(uint64_t address, size_t bytes, bool overwrites);

// What memory that nothing has written holds: absurd as any type of number, and as a pointer.
void backing_fill_with_garbage(void *bytes, size_t count);
