// checkpoint.h: a copy of all the notebook's device memory, and of the host's plain variables.
// Nothing tells what a library or a stored pointer may write, so that is found by comparison.
// The devices are idle at each call, and the current one is always the same.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/allocation.h"
#include "runtime/worker/measure/host_values.h"

typedef struct Checkpoint Checkpoint;

// `scan` is from scan_load, or NULL to compare on the host. The copy is kept on the device if there
// is room, else on the host; NULL with an OutOfMemory if there is none there either.
Checkpoint *checkpoint_take(DeviceKernel *scan, Frame frame, Error *err);
// Accepts NULL. Until this is called the copy outlives the worker, for checkpoint_recover.
void checkpoint_free(Checkpoint *checkpoint);
// Puts back and frees what an earlier worker saved and never freed. Only the first call does
// anything, and it comes after memory_restore and before any cell code.
bool checkpoint_recover(Error *err);

// Adds what now differs from the copy to the allocations that checkpoint_reset puts back. The
// variables are put back at once.
cudaError_t checkpoint_find_changes(Checkpoint *checkpoint);
bool checkpoint_has_changed(const Checkpoint *checkpoint, const Allocation *allocation);
// Puts those back. Copies within the device are left queued on the default stream.
cudaError_t checkpoint_reset(const Checkpoint *checkpoint);
// Puts everything back, and waits for that.
cudaError_t checkpoint_restore(const Checkpoint *checkpoint);
void checkpoint_list_stayed(const Checkpoint *checkpoint, GPtrArray *names); // As in host_values.h.

// The same copy in a file, for when it must last long, and leave the device's memory free. Any
// later worker can read it, and puts back whatever of it still exists. These two wait for the
// devices.
bool checkpoint_write(const char *path, Error *err);
bool checkpoint_read(const char *path, Error *err);

// Reads the current device's memory at full speed, on the default stream.

// Loads the kernel for the current device, which the functions below need.
DeviceKernel *scan_load(Error *err);
// Queues a comparison of two runs, which sets the device's 32-bit word at `found` if they differ.
cudaError_t scan_queue(DeviceKernel *kernel, uint64_t a, uint64_t b, uint64_t bytes,
                       uint64_t found);
