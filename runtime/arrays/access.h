// access.h: reads memory that may be on any device, without ever dereferencing it there.
#pragma once
#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"

// Whether `address` is device or managed memory, live or not.
bool access_is_on_device(uint64_t address);
// Waits for all the work queued on a device. An interrupt may end the cell from in here.
bool access_wait(int ordinal, Error *err);
// Where the host can read bytes of a device in place, once it has waited for that. NULL on a GPU.
const char *access_reach(uint64_t address, size_t size);
// Copies from host memory, or from one live allocation, which the caller has waited for.
bool access_read(void *to, uint64_t address, size_t size, Error *err);
// Copies from any memory of the current device, and waits. Gives a cudaError_t.
int access_copy_to_host(void *to, uint64_t address, size_t size);
uint64_t access_bytes_to_host(void); // All that this module has copied so far.
// As access_read, after waiting for the device, if it is a device's memory.
bool access_fetch(void *to, uint64_t address, size_t size, Error *err);
// Whether a device operation succeeded; if not, `err` says what it was `doing`.
bool access_check(int status, const char *doing, Error *err);
