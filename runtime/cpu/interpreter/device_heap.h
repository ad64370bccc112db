// device_heap.h: the memory behind device code's malloc. Each block is a region of its own, with
// nothing near it and at an address that is not soon used again. Safe from any thread.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { DEVICE_HEAP_FIRST_BYTES = 8 << 20 };

// False, as in CUDA, once device code has used the heap.
bool device_heap_resize(uint64_t bytes);
// A block of garbage; 0 if the heap has no room for it or `alignment` is not a power of two.
uint64_t device_heap_allocate(uint64_t bytes, uint64_t alignment);
// False unless a live block starts at `address`.
bool device_heap_free(uint64_t address);
// Frees every block, and lets the heap be given another size. No kernel may be running.
void device_heap_clear(void);
