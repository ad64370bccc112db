// api.h: the worker's own side of the CUDA runtime API. The calls that cell code makes are declared
// by <cuda_runtime_api.h> and defined in this folder; the worker exports `cuda*`, `__cuda*` and
// `icuda_launch`. Nothing here opens a device that the cell has not used.
#pragma once
#include <stdint.h>

#include "runtime/shared/error.h"
#include "runtime/shared/figures.h"

// Takes up the current device and the peer access of an earlier worker, the first time it is
// called.
void api_restore_choices(void);
// Readies this thread for NVIDIA's libraries, whose work each cell's end then waits for.
bool api_enter_device(Error *err);

// Starts an empty timing table, with no error pending.
void api_begin_cell(void);
// Waits for the devices in use, which flushes device printf. `err` holds what ended the cell, if
// anything did; otherwise it gets the first error that cudaGetLastError never collected. A kernel's
// fault comes before either, and a device that can recover from it does. False if `err` is set.
bool api_end_cell(Error *err);
// Only waits for the devices in use.
void api_finish_work(void);
// Whether a device fault has made the context unusable, so that the worker must be replaced.
bool api_device_is_lost(void);

// Waits for the launches so far and empties the table. False if there were no launches and no
// copies of note. It can be called at any point of a cell, and after api_end_cell.
bool api_take_launches(LaunchTable *table, Store *store);
void api_discard_launches(void); // The devices are idle.
// Waits for the devices, and ends what timeline_begin began. False if there is nothing to show.
bool api_take_timeline(Timeline *timeline, Store *store);
// From now on the kernels that libraries launch enter the table and the timeline, where that can be
// done. Tracing slows every launch a little.
void api_trace_libraries(void);
// The devices are idle. Returns whether they were being traced.
bool api_stop_tracing(void);

// For work that we do through the runtime API on a cell's behalf, such as filling an array:
//     uint64_t mark = api_error_mark();  ...calls and launches...  api_take_error(mark, err)
// is false, with the error, if this thread had one since the mark. It then counts as collected.
uint64_t api_error_mark(void);
bool api_take_error(uint64_t mark, Error *err);
// The same after waiting for the devices, whose faults it treats as api_end_cell does. `err` may
// hold an error already.
bool api_settle(uint64_t mark, Error *err);
