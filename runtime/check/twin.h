// twin.h: a kernel's twin, as it is loaded on the kernel's device. It tests the address of each of
// the kernel's accesses, and writes none of the program's memory. It lives as long as the worker.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/twin/slice.h"
#include "runtime/shared/twin/twin_abi.h"

typedef struct {
    const PtxModule *ptx; // As it was loaded, with device variables at their fixed addresses.
    int arch;
    const char *symbol;
    DeviceModule *module; // A twin takes the values of its variables from here, on each run.
    DeviceKernel *kernel; // And its function attributes from here.
    const uint64_t *settings_version; // Changes when they do.
    GArray *constants;                // Of uint64_t: the master copies of __constant__ variables.
    // Gives a new reference to the module's latest places, as in places.h.
    json_t *(*find_places)(const void *owner);
    const void *owner;
    // Whether the kernel may call the code at `address`, which is another module's.
    bool (*check_callee)(const char *kernel, uint64_t address, cudaStream_t stream, Error *err);
    bool is_initialiser; // Of a %array line.
    bool has_strayed;    // A twin has seen it go from one array into another.
} KernelSource;

typedef struct {
    KernelSource *source;
    Slice *slice;
    bool is_cooperative; // So as many blocks must fit at once as of the kernel.
    GArray *learned;     // Of uint64_t: addresses in arrays that runs have shown to need a copy.
    // The rest is filled in by twin_load.
    Sites sites;
    DeviceModule *module;
    DeviceKernel *kernel;
    uint64_t records;
    bool has_records; // They were left uncleared.
    GArray *variables;
    uint64_t settings_version;
    const char *obstacle; // Why it cannot be loaded.
} Twin;

// Borrows `source` and `slice`.
Twin *twin_new(KernelSource *source, Slice *slice, bool is_cooperative);
// Builds and loads it, unless that has been done. Returns why it cannot be, or NULL.
const char *twin_load(Twin *twin);
// Queues it on the stream of `launch`, whose `kernel` is ignored.
cudaError_t twin_start(Twin *twin, const DeviceLaunch *launch, TwinArgument *argument);
size_t twin_record_bytes(const Twin *twin);
