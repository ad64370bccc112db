// screen_code.h: what a twin of SLICE_SCREEN adds, to show which blocks need not be watched.
//
// Each thread claims the global memory that it uses in arrays which the kernel writes, and a second
// claim is a clash. Each block gets a signature of its threads' ways through shared memory and
// barriers, so one block can stand for all with that signature.
#pragma once
#include "runtime/shared/twin/emit.h"

#define SCREEN_SYMBOL "icuda_twin_screen"

typedef struct {
    uint64_t signatures; // The address of a uint64_t for each block, which starts as 0.
    // The complement of the least clash, or 0. Its halves are two threads' numbers in the grid,
    // from 1.
    uint64_t clash;
    // By source. `owners` is the address of a uint32_t for each granule, which starts as 0.
    struct {
        uint64_t begin, bytes, owners, unused;
    } arrays[SOURCES_MAX];
} Screen;

// Whether it can follow every access of the kernel that could race.
bool screen_code_suits(const KernelFacts *facts);
unsigned screen_code_granule_bytes(const KernelFacts *facts);

// These write nothing in any other twin.
void screen_code_define(const Slice *slice, GString *out);
void screen_code_enter(const Body *body, GString *out);
void screen_code_before(Body *body, size_t index);
void screen_code_leave(Body *body);
