// leaks.h: device memory that a cell allocated and left with no way to reach it.
#pragma once
#include <glib.h>
#include <stdint.h>

// The serial number of the newest live allocation, for leaks_report.
uint64_t leaks_mark(void);

typedef struct {
    uint64_t address, bytes;
} HostRange;

// Tells stderr of what has been allocated since `mark` that nothing leads to from a variable or
// from `statics` (of HostRange). Any word that could be a pointer counts as one. The devices are
// idle.
void leaks_report(uint64_t mark, const GArray *statics);
