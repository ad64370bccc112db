// arena.h: the memory of top-level variables, which outlives the worker. No address is ever given
// out twice, so new storage is zeros and a stale pointer never reaches another variable.
#pragma once
#include <stdint.h>

#include "runtime/shared/addresses.h"
#include "runtime/shared/error.h"

// Takes `fd`, the kernel's file.
bool arena_map(int fd, Error *err);
// Room for `count` items of the variable `name`; NULL if that is more than the machine has.
void *arena_allocate(const char *name, size_t count, size_t size, size_t alignment, Error *err);
bool arena_holds(const void *address);
// Gives the whole pages back to the system.
void arena_release(void *storage, size_t bytes);

// An address that stands for `name` while it has no value. Any access there faults.
void *arena_absent(const char *name);
// Whether `address` is one of those, or near one. Safe in a signal handler.
bool arena_is_absent(uintptr_t address);
// The name that it stands for, or NULL.
const char *arena_absent_name(uintptr_t address);
