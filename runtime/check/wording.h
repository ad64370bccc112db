// wording.h: the phrases that every report of a kernel's access is made of.
#pragma once
#include <vector_types.h>

#include "runtime/device/device.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/ptx/module.h"

// An array as its user knows it. Its text is its own.
typedef struct {
    char name[256];        // "" if it has none.
    char label[400];       // What to call it then: "unnamed memory allocated at In[2]:5".
    char type[256];        // Of an element; "" if unknown.
    const char *qualifier; // "__shared__ " and the like, or "".
    uint64_t bytes, element_bytes;
    uint64_t pitch; // The bytes from one row to the next, if rows are padded; else 0.
    int rank;       // At least 1.
    uint64_t shape[ALLOCATION_MAX_RANK];
    bool column_major;
} NamedArray;

// `type` and `bytes` are the access's, and stand in where nothing else tells the element's.
NamedArray wording_allocation(const Allocation *allocation, PtxType type, size_t bytes);
// A shared, local or constant variable. `dynamic_bytes` is the launch's dynamic shared memory.
NamedArray wording_variable(const PtxVariable *variable, size_t dynamic_bytes, PtxType type,
                            size_t bytes);

// The element at a byte offset, which may lie outside: "y[1000]", "a[3][4]", or "element 7 of
// unnamed memory allocated at In[2]:5".
char *wording_element(const NamedArray *array, int64_t offset);
// "y[1000], 1 element past the end of float y[1000]", for an access that does not lie inside.
char *wording_overrun(const NamedArray *array, int64_t offset, uint64_t bytes);
// The same for the last element, of `bytes`, of an extent that ends at the byte offset `end`.
char *wording_last_element(const Allocation *allocation, double end, size_t bytes);
// All that follows "reads" or "writes" for a bad access to global memory: out of bounds, freed,
// null, host, misaligned, or another device's. `arguments` (const Allocation *; optional) are the
// suspects for an address that is far from everything.
typedef struct {
    uint64_t address, bytes, alignment;
    PtxType type;
    const GPtrArray *arguments;
    bool is_sure; // The address was made from a pointer into the first of those.
} GlobalAccess;
char *wording_global(const GlobalAccess *access);
// The same for an access at `offset` in `array`, which is out of bounds or else misaligned.
char *wording_within(const NamedArray *array, int64_t offset, uint64_t bytes, uint64_t alignment);

// "thread (232,0,0) of block (3,0,0)"
char *wording_thread(uint3 thread, uint3 block);
// The same from their numbers in `launch`, in which x runs fastest.
char *wording_thread_of(const DeviceLaunch *launch, uint64_t thread, uint64_t block);
// The text_kernel_title of a symbol.
char *wording_kernel(const char *symbol);
