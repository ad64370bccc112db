#include "runtime/shared/addresses.h"

#include <sys/auxv.h>

SlotRange slot_range = {.base = WIDE_SLOTS_BASE, .bytes = WIDE_SLOTS_BYTES};

// Those random bytes lie on the first thread's stack, which is at the top of the address space.
bool addresses_are_few(void) {
    return getauxval(AT_RANDOM) < UINT64_C(1) << 46;
}
