// fake_launcher.h: the fake device, with an H100's limits, copies, a clock, and kernels that run no
// code. All work is done at once. A module's variables are 16 bytes that start as 7s.
#pragma once
#include <jansson.h>

#include "runtime/shared/messages.h"
#include "tests/unit/fake_device.h"

enum { FAKE_VARIABLE_BYTES = 16, FAKE_INITIAL_BYTE = 7 };

typedef struct {
    // For a test to set.
    float kernel_us;
    bool capturing, busy;
    // For a test to read.
    int launches, copies, events, event_records, host_calls, modules;
    unsigned char *own_copy; // Of the variable in the module last loaded.
    char *assembled;         // The PTX that the kernel process was last asked to assemble.
} FakeLauncherState;

extern FakeLauncherState fake_launcher;

// Makes it this process's device, and stands in for the kernel process and the running cell, whose
// every line is In[1]:2.
void fake_launcher_install(void);
// A module's description, for this PTX. Takes `variables`, which may be NULL. Any symbol but
// "absent" is a kernel of 32 registers that takes one int.
ModuleSpec fake_module(const char *ptx);
