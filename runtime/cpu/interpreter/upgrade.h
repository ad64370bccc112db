// upgrade.h: how a program comes by native code, perhaps in the middle of a launch.
#pragma once
#include <stdatomic.h>
#include <stddef.h>

#include "runtime/cpu/interpreter/native_call.h"

typedef struct {
    NativeFunction **entries; // By place; NULL where it cannot start.
    size_t site_count;
} NativeCode;

typedef struct Upgrade Upgrade;
struct Upgrade {
    _Atomic(const NativeCode *) code;  // NULL until it arrives; then it stays.
    _Atomic int64_t patience_us;       // Counts down while the program is interpreted.
    void (*request)(Upgrade *upgrade); // Called once, as that runs out. It must not wait.
};

static inline void upgrade_charge(Upgrade *upgrade, int64_t time_us) {
    if (atomic_load_explicit(&upgrade->patience_us, memory_order_relaxed) <= 0)
        return;
    int64_t patience_us = atomic_fetch_sub(&upgrade->patience_us, time_us);
    if (patience_us > 0 && patience_us <= time_us)
        upgrade->request(upgrade);
}
