#include "runtime/worker/fault.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>
#include <ucontext.h>

#include "runtime/memory/arena.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/messages.h"

enum { NULL_PAGE_BYTES = 1 << 16, STACK_REACH_BYTES = 1 << 16 };

static const char *const meanings[NSIG] = {
    [SIGSEGV] = "a segmentation fault (SIGSEGV)",
    [SIGBUS] = "a bus error (SIGBUS)",
    [SIGFPE] = "an arithmetic fault (SIGFPE), such as an integer division by zero",
    [SIGILL] = "an illegal instruction (SIGILL), as when a function ends without its return",
    [SIGTRAP] = "a trap (SIGTRAP)",
    [SIGABRT] = "an abort (SIGABRT)",
    [SIGSYS] = "a bad system call (SIGSYS)",
};

// Where memcpy, strlen and their kin are. Our own code and NVIDIA's may be holding locks.
static const char *const leavable_libraries[] = {"/libc.so", "/libm.so", "/libstdc++.so"};

typedef struct {
    uintptr_t program_counter, stack_pointer;
} Registers;

static Registers registers_of(const ucontext_t *context) {
#if defined(__x86_64__)
    const greg_t *all = context->uc_mcontext.gregs;
    return (Registers){(uintptr_t)all[REG_RIP], (uintptr_t)all[REG_RSP]};
#else
    return (Registers){context->uc_mcontext.pc, context->uc_mcontext.sp};
#endif
}

uintptr_t fault_program_counter(const void *context) {
    return registers_of(context).program_counter;
}

void fault_capture(Fault *fault, const siginfo_t *info, const void *context) {
    Registers registers = registers_of(context);
    fault->signal = info->si_signo;
    fault->has_address = (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) &&
                         info->si_code > 0 && info->si_code != SI_KERNEL;
    fault->address = fault->has_address ? (uintptr_t)info->si_addr : 0;
    fault->stack_pointer = registers.stack_pointer;

    // After a jump to nowhere, the unwinder would fault too.
    uintptr_t stopped = registers.program_counter;
    Trace whole = {0};
    if (!fault->has_address || fault->address != stopped || library_at(stopped))
        trace_take(&whole);
    int at = 0;
    while (at < whole.count && (uintptr_t)whole.frames[at] != stopped)
        at++; // Over the handler's own frames.
    Trace *trace = &fault->trace;
    *trace = (Trace){1, {(void *)(stopped + 1)}}; // As if it were a return address.
    while (++at < whole.count)
        trace->frames[trace->count++] = whole.frames[at];
}

static bool is_leavable(const void *code) {
    Dl_info found;
    if (!dladdr(code, &found))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(leavable_libraries); i++)
        if (strstr(found.dli_fname, leavable_libraries[i]))
            return true;
    return false;
}

static bool is_in_cell_code(const Fault *fault) {
    for (int i = 0; i < fault->trace.count; i++) {
        if (library_at((uintptr_t)fault->trace.frames[i] - 1))
            return true;
        if (!is_leavable(fault->trace.frames[i]))
            return false;
    }
    return false;
}

// Elsewhere than in cell code, this thread may hold the allocator's lock.
static bool is_device_access(const Fault *fault) {
    if (slots_contain(fault->address))
        return true;
    const Allocation *allocation =
        fault->has_address && is_in_cell_code(fault) ? memory_find(fault->address) : NULL;
    return allocation && !allocation_is_host_visible(allocation);
}

bool fault_is_harmless(const Fault *fault) {
    return (is_device_access(fault) || arena_is_absent(fault->address)) && is_in_cell_code(fault);
}

static void describe_device_access(uintptr_t address, Error *err) {
    const Allocation *allocation = memory_find(address);
    g_autofree char *label = allocation ? allocation_label(allocation) : NULL;
    error_set(err, ERROR_HOST_CRASH,
              "host code dereferenced a device pointer%s%s; only kernels and cudaMemcpy can reach "
              "device memory",
              label ? ", into " : "", label ? label : "");
}

static void describe_absent_access(uintptr_t address, Error *err) {
    const char *name = arena_absent_name(address);
    error_set(err, ERROR_LOST_VALUE,
              "%s has no value here: it is not yet initialised, or has been forgotten or given "
              "another type since this code was compiled",
              name ? name : "a variable");
}

static char *describe_address(const Fault *fault) {
    if (!fault->has_address)
        return g_strdup("");
    if (fault->address < NULL_PAGE_BYTES)
        return g_strdup(": it used a null pointer");
    if (fault->address + STACK_REACH_BYTES - fault->stack_pointer < 2 * STACK_REACH_BYTES)
        return g_strdup(": stack overflow, from deep recursion or a large local array");
    return g_strdup_printf(" at address 0x%" PRIxPTR, fault->address);
}

void fault_describe(const Fault *fault, Error *err) {
    if (fault->signal == WIRE_INTERRUPT_SIGNAL) {
        error_set(err, ERROR_INTERRUPT, "the cell was interrupted");
    } else if (is_device_access(fault)) {
        describe_device_access(fault->address, err);
    } else if (arena_is_absent(fault->address)) {
        describe_absent_access(fault->address, err);
    } else {
        g_autofree char *detail = describe_address(fault);
        error_set(err, ERROR_HOST_CRASH, "host code ended with %s%s", meanings[fault->signal],
                  detail);
    }
    err->status = fault->signal == WIRE_INTERRUPT_SIGNAL ? 0 : -fault->signal;
}
