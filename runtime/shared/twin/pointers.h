// pointers.h: which of a launch's pointers each register of a function is made from. The answer is
// the same at every instruction.
#pragma once
#include "runtime/shared/ptx/module.h"

// Where the host finds a pointer that the kernel starts from.
typedef struct {
    int parameter; // -1 if the pointer is written in the code, as a __device__ variable's is.
    uint64_t at;   // Its offset in the parameter, or else itself.
    bool is_map;   // What lies there is a tensor map.
} Source;

// A bit for each source, and one for pointers that come from anywhere else, such as memory.
typedef uint64_t SourceSet;
enum { SOURCES_MAX = 63 };
#define SOURCE_UNKNOWN (UINT64_C(1) << SOURCES_MAX)

// The index of the set's one source, or -1.
static inline int source_set_only(SourceSet set) {
    return set && !(set & (set - 1)) && set != SOURCE_UNKNOWN ? __builtin_ctzll(set) : -1;
}

typedef struct Pointers Pointers;

// Adds the sources that it meets to `sources`, which it borrows.
Pointers *pointers_trace(const PtxFunction *function, GArray *sources);
void pointers_free(Pointers *pointers);

// Those that `operand` may be made from; never empty.
SourceSet pointers_sources_of(Pointers *pointers, const PtxOperand *operand);
// The source for the tensor map at `operand`, or -1 if that is not among the parameters.
int pointers_map_of(Pointers *pointers, const PtxOperand *operand);
// A register that stands for all those that lead into the same array as `operand`, as a guess.
int pointers_root_of(const Pointers *pointers, const PtxOperand *operand);
// Whether `operand` is always the address of a byte in a kernel's parameters, and which.
bool pointers_find_parameter(const Pointers *pointers, const PtxOperand *operand, Source *place);
// The instructions (size_t) that set a register; NULL if none does.
const GArray *pointers_setters_of(const Pointers *pointers, int index);
