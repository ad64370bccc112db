// bridge.h: the part of icuda that runs in Python's own process, where package/python calls it
// through ctypes. It maps the engine's memory and copies arrays, and runs no code of the user's.
//
// A function that returns text has failed for that reason, and NULL means success.
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

enum { ON_HOST = -1, MOST_DIMENSIONS = 16 };

// Element [i][j] is at data + i * stride_bytes[0] + j * stride_bytes[1].
typedef struct {
    char *data;
    int device, rank;
    int64_t item_bytes;
    int64_t shape[MOST_DIMENSIONS], stride_bytes[MOST_DIMENSIONS];
} View;

// copy.c

// The two have one shape, and do not overlap. It waits for a device's earlier work, and for its
// own.
EXPORTED const char *bridge_copy(const View *to, const View *from);

// mapping.c

// A loan's block, as in runtime/shared/loan.h.
typedef struct {
    char *start;
    uint64_t bytes;
    int device;
    int returns_fd; // Gets `key` when the last user has gone.
    uint64_t key[2];
    int process;
    atomic_int users;
} Mapping;

// `wanted` lacks only its start and its last two members. `is_for_copy` says that all of it is
// about to be written. The loan ends at once if this fails.
EXPORTED const char *bridge_map(const Mapping *wanted, int fd, bool is_for_copy, Mapping **mapping);
// Any thread may call it, with Python's lock or without.
EXPORTED void bridge_release(Mapping *mapping);

// gpu.c

// Waits for all of this process's work on GPUs. It loads no driver and makes no context. A
// context that has failed has no work left.
EXPORTED void bridge_wait(void);
// The GPU that holds `address`.
EXPORTED const char *bridge_find_device(const char *address, int *device);

const char *gpu_map(Mapping *mapping, int fd);
void gpu_unmap(const Mapping *mapping);
// These three use the device of `view`, or of whichever of the two is on one.
const char *gpu_allocate(View *view, uint64_t bytes);
void gpu_free(const View *view);
const char *gpu_copy_bytes(const View *to, const View *from, uint64_t bytes);
// Both are on one device, and all their addresses are multiples of their item's 1, 2, 4 or 8 bytes.
const char *gpu_copy_items(const View *to, const View *from, uint64_t count);

// dlpack.c. Both need Python's lock.

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} DlpackType;

// A new PyCapsule, which is a user of `mapping`.
EXPORTED void *bridge_make_capsule(Mapping *mapping, const View *view, const DlpackType *type,
                                   bool is_versioned);
// `view` holds for as long as `capsule` lives.
EXPORTED const char *bridge_read_capsule(void *capsule, View *view, DlpackType *type,
                                         bool *is_read_only);
