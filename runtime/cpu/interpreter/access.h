// access.h: from a thread's address to the bytes behind it, if it may touch them.
#pragma once
#include "runtime/cpu/interpreter/machine.h"

// Where a thread's own memories lie among generic addresses.
#define SHARED_WINDOW UINT64_C(0x170001000000)
#define LOCAL_WINDOW UINT64_C(0x170003000000)
#define PARAM_WINDOW UINT64_C(0x170005000000)
#define WINDOW_BYTES UINT64_C(0x1000000)

typedef enum { ACCESS_READ, ACCESS_WRITE } AccessKind;

typedef struct {
    PtxSpace space;
    AccessKind kind;
    size_t bytes, alignment;
} Access;

// NULL once it has failed the launch, because the bytes are out of bounds or misaligned.
char *access_resolve(Warp *warp, const Op *op, unsigned lane, Access access, uint64_t address);
// The same without failing anything; `*room` is how many bytes there are from `address` on.
char *access_peek(const Warp *warp, unsigned lane, PtxSpace space, uint64_t address, size_t *room);
