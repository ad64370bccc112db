// twin.h: a kernel's checked twin, which records each bad access and skips it. The device is open,
// and the kernel's device is the current one. Safe from any thread.
#pragma once
#include "runtime/device/device.h"
#include "runtime/instrument/survey.h"

typedef struct Twin Twin;

typedef struct {
    const char *ptx; // As it was loaded: device variables are at their fixed addresses.
    int arch;
    const char *symbol;
    DeviceModule *module; // The twin takes its __constant__ values from here, on each run.
    DeviceKernel *kernel; // And its function attributes from here.
    json_t *places;       // As in places.h. The twin keeps the newest that it was given.
    bool cooperative;     // It is for a cooperative launch, so as many blocks must fit at once.
} TwinSource;

// A deeper check, which adds its code to a twin and its findings to the report.
typedef struct {
    const TwinHooks *hooks;
    // Gives the `state` of the hooks and of the next two, once per twin. NULL on failure.
    void *(*open)(const TwinProgram *program, Error *err);
    // Before each run, to queue work on the launch's stream. `module` is the twin's own.
    cudaError_t (*prepare)(void *state, DeviceModule *module, const DeviceLaunch *launch,
                           Error *err);
    // After each run that went to its end with no bad access. Findings go in `err`.
    cudaError_t (*collect)(void *state, DeviceModule *module, const DeviceLaunch *launch,
                           Error *err);
} TwinAnalysis;

// Reads the kernel, the first time that it is asked for; the twin then lives as long as the worker.
// `analysis` is NULL for the default check. NULL, with the reason, if it cannot be read.
Twin *twin_get(const TwinSource *source, const TwinAnalysis *analysis, Error *err);

typedef enum {
    TWIN_THOROUGH,
    // It has the quick tests alone, and a thread that fails one ends. So it assembles several times
    // sooner, but its run must be undone, and it can say only that nothing was wrong.
    TWIN_SCOUT,
    TWIN_FORM_COUNT
} TwinForm;

// The form to rehearse with: a scout, until one has had doubts.
TwinForm twin_quickest_form(const Twin *twin);
// Builds and loads a form, unless that has been done.
bool twin_load(Twin *twin, TwinForm form, Error *err);

const TwinTraits *twin_traits(const Twin *twin);

typedef struct {
    TwinForm form; // It must have been loaded.
    bool quiet;    // printf does nothing.
    // The allocations (const Allocation *) that it may write. NULL lets it write all memory.
    const GPtrArray *writable;
    double limit_s; // It is stopped once it has run for this long; 0 for no limit.
    // Asked again and again while it runs; true stops it. Optional.
    bool (*should_stop)(void *data);
    void *data;
} TwinOptions;

typedef enum {
    TWIN_CLEAN,
    TWIN_FINDING, // `err` has the report, and the device is healthy.
    // It skipped writes to allocations that were not writable, so it says nothing of the kernel.
    // Undo it, and run it again with `unsaved` writable too.
    TWIN_UNSAVED,
    // The same, but the memory is no allocation and cannot be saved: registered memory, the device
    // heap, a library's, or a static variable of a device function.
    TWIN_UNSAVABLE,
    TWIN_DOUBTFUL, // A scout cannot tell. Undo it, and run the thorough form.
    TWIN_STOPPED,  // It was ended early, or met a pointer to foreign code, and had found nothing.
    TWIN_FAILED,   // A call to the device failed, with `status`. `err` is set.
} TwinVerdict;

typedef struct {
    TwinVerdict verdict;
    cudaError_t status;
    GPtrArray *unsaved; // Of const Allocation *, for TWIN_UNSAVED; else NULL. The caller frees it.
} TwinResult;

// Runs `launch`, whose `kernel` is ignored, on its stream and waits for it. The time limit counts
// from the call, so wait for the stream's earlier work first. In a report, a line that is
// "  thread (...) of block (...); N threads in all" ends each finding.
TwinResult twin_run(Twin *twin, const DeviceLaunch *launch, const TwinOptions *options, Error *err);
