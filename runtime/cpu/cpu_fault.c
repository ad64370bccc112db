#include "runtime/cpu/cpu_fault.h"

static GMutex lock;
static DeviceFault first;
static bool is_reported;
static atomic_bool is_set;

void cpu_fault_set(DeviceFault *fault) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (first.error.kind == ERROR_INTERRUPT && !first.kernel) {
        first.kernel = fault->kernel;
        first.symbol = fault->symbol;
        first.location = fault->location;
    }
    if (is_set) {
        error_clear(&fault->error);
        return;
    }
    first = *fault;
    fault->error = (Error){0};
    is_set = true;
}

void cpu_fault_interrupt(void) {
    DeviceFault fault = {.status = cudaErrorLaunchTimeout};
    error_set(&fault.error, ERROR_INTERRUPT, "the cell was interrupted");
    cpu_fault_set(&fault);
}

void cpu_fault_clear(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    error_clear(&first.error);
    first = (DeviceFault){0};
    is_set = is_reported = false;
}

bool cpu_fault_is_set(void) {
    return is_set;
}

const atomic_bool *cpu_fault_flag(void) {
    return &is_set;
}

bool cpu_fault_get(DeviceFault *fault) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    *fault = first;
    fault->error.message = g_strdup(first.error.message);
    return is_set;
}

cudaError_t cpu_fault_report(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    is_reported = is_set;
    return first.status;
}

cudaError_t cpu_fault_if_reported(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return is_reported ? first.status : cudaSuccess;
}
