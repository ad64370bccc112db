#include "runtime/cpu/cpu_fault.h"

static struct {
    GMutex lock;
    DeviceFault first;
    bool is_reported;
    atomic_bool is_set;
} stop;

void cpu_fault_set(DeviceFault *fault) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stop.lock);
    if (stop.first.error.kind == ERROR_INTERRUPT && !stop.first.kernel) {
        stop.first.kernel = fault->kernel;
        stop.first.symbol = fault->symbol;
        stop.first.location = fault->location;
    }
    if (stop.is_set) {
        error_clear(&fault->error);
        return;
    }
    stop.first = *fault;
    fault->error = (Error){0};
    stop.is_set = true;
}

void cpu_fault_interrupt(void) {
    DeviceFault fault = {.status = cudaErrorLaunchTimeout};
    error_set(&fault.error, ERROR_INTERRUPT, "the cell was interrupted");
    cpu_fault_set(&fault);
}

void cpu_fault_clear(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stop.lock);
    error_clear(&stop.first.error);
    stop.first = (DeviceFault){0};
    stop.is_set = stop.is_reported = false;
}

bool cpu_fault_is_set(void) {
    return stop.is_set;
}

const atomic_bool *cpu_fault_flag(void) {
    return &stop.is_set;
}

bool cpu_fault_get(DeviceFault *fault) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stop.lock);
    *fault = stop.first;
    fault->error.message = g_strdup(stop.first.error.message);
    return stop.is_set;
}

cudaError_t cpu_fault_report(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stop.lock);
    stop.is_reported = stop.is_set;
    return stop.first.status;
}

cudaError_t cpu_fault_if_reported(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stop.lock);
    return stop.is_reported ? stop.first.status : cudaSuccess;
}
