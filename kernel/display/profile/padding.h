// padding.h: what padding a shared array would gain, worked out by counting its requests again.
#pragma once
#include "runtime/shared/profile.h"

typedef struct {
    uint64_t row, added; // In elements. None are added if no padding would help.
    double cost;         // The wavefronts that the access would then take.
} Padding;

// The least of the best for all of the kernel's accesses to `access`'s array, in rows of `row`.
Padding padding_find(const KernelProfile *kernel, const ProfileAccess *access, uint64_t row);
