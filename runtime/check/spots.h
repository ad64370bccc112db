// spots.h: from the addresses and threads that a check records to the data of a finding.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/finding.h"
#include "runtime/shared/twin/access.h"

// An element of an allocation, at a byte offset that may lie outside. `type` and `bytes` are the
// access's, and stand in where nothing else tells the element's.
Spot spots_in_allocation(const Allocation *allocation, int64_t offset, PtxType type, size_t bytes);
// Of a shared, local or constant variable. `dynamic_bytes` is the launch's dynamic shared memory.
Spot spots_in_variable(const PtxVariable *variable, size_t dynamic_bytes, int64_t offset,
                       PtxType type, size_t bytes);
// The last element, of `bytes`, of an extent that ends at the byte offset `end`, which is outside.
Spot spots_at_end(const Allocation *allocation, double end, size_t bytes);

typedef struct {
    uint64_t address, bytes, alignment;
    PtxType type;
    // Optional: the allocations to suspect for an address that is far from everything.
    const GPtrArray *arguments;
    bool is_sure; // The address was made from a pointer into the first of those.
} GlobalAccess;
// For a bad access to global memory.
Spot spots_in_global(const GlobalAccess *access);

// A thread of `launch` that makes `access`. In the two numbers, x runs fastest.
Party spots_party(const json_t *places, const CheckedAccess *access, const DeviceLaunch *launch,
                  uint64_t thread, uint64_t block);

// Both have the kernel process word a report, and return false. In the second, `who` is such as
// "cublasSgemm reads".
bool spots_report(const FindingReport *report, Error *err);
bool spots_report_unchecked(const char *who, Spot spot, Error *err);
// For a report that `is_warning`.
void spots_warn(const FindingReport *report);
