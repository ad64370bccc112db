// inputs.h: a copy of all the notebook's device memory, and of the host's plain variables.
// Nothing tells what a library or a stored pointer may write, so that is found by comparison.
// The devices are idle at each call, and the current one is always the same.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/allocation.h"
#include "runtime/worker/measure/host_values.h"

typedef struct Inputs Inputs;

// `scan` is from scan_load, or NULL to compare on the host. The copy is kept on the device if there
// is room, else on the host; NULL with an OutOfMemory if there is none there either.
Inputs *inputs_save(DeviceKernel *scan, Frame frame, Error *err);
// Accepts NULL. Until this is called the copy outlives the worker, for inputs_recover.
void inputs_free(Inputs *inputs);
// Puts back and frees what an earlier worker saved and never freed. Only the first call does
// anything, and it comes after memory_restore and before any cell code.
bool inputs_recover(Error *err);

// Adds what now differs from the copy to the allocations that inputs_reset puts back. The variables
// are put back at once.
cudaError_t inputs_find_changes(Inputs *inputs);
bool inputs_have_changed(const Inputs *inputs, const Allocation *allocation);
// Puts those back. Copies within the device are left queued on the default stream.
cudaError_t inputs_reset(const Inputs *inputs);
// Puts everything back, and waits for that.
cudaError_t inputs_restore(const Inputs *inputs);
void inputs_list_stayed(const Inputs *inputs, GPtrArray *names); // As in host_values.h.
