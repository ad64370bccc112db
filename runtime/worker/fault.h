// fault.h: a signal that stopped host code, and the error that tells the user of it.
#pragma once
#include <signal.h>

#include "runtime/worker/lines.h"

typedef struct {
    int signal;       // 0 for none.
    bool has_address; // Whether an access to a known address caused it.
    uintptr_t address;
    uintptr_t stack_pointer;
    Trace trace; // Starts at the code that was stopped.
} Fault;

// These three are for a signal handler, with its arguments.
uintptr_t fault_program_counter(const void *context);
void fault_capture(Fault *fault, const siginfo_t *info, const void *context);
// Whether it is an access that was bound to fail and so changed nothing, to device memory or to a
// variable with no value, in code that can be left halfway.
bool fault_is_harmless(const Fault *fault);

// Sets the headline; the caller adds the place.
void fault_describe(const Fault *fault, Error *err);
