#include "runtime/launch/gate.h"

#include <stdatomic.h>

#include "runtime/device/device.h"

enum { TIMEOUT_US = 2000 };

static _Atomic Gate last_closed, last_opened;

static void wait_at(void *gate) {
    gint64 deadline = g_get_monotonic_time() + TIMEOUT_US;
    while (last_opened < (Gate)gate && g_get_monotonic_time() < deadline)
        g_thread_yield();
}

Gate gate_close(cudaStream_t stream) {
    Gate gate = ++last_closed;
    device_if_open()->stream_call_host(stream, wait_at, (void *)gate);
    return gate;
}

void gate_open(Gate gate) {
    Gate opened = last_opened;
    while (opened < gate && !atomic_compare_exchange_weak(&last_opened, &opened, gate))
        continue;
}
