// passed.h: a kernel's launches that have passed a check in this cell, by all that their addresses
// depend on. One thread at a time may use it.
#pragma once
#include "runtime/check/footprint.h"
#include "runtime/device/device.h"
#include "runtime/shared/twin/slice.h"

typedef struct {
    uint64_t moment;     // Just before its check, from footprint_now.
    uint64_t free_count; // As of then.
    uint64_t digest;     // Of its Targets.
    const char *gap;
    bool hears_host;
    Footprint reads, writes; // The first is the memory that its verdict rests on.
} Pass;

typedef struct Passed Passed;

Passed *passed_new(const Slice *addresses);
void passed_clear(Passed *passed);
// The pass of a launch like this one, or NULL. It may be out of date.
Pass *passed_find(Passed *passed, const DeviceLaunch *launch, unsigned cluster_blocks);
// For the launch that was last looked for.
void passed_add(Passed *passed, const Pass *pass);
