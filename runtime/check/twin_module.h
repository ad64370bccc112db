// twin_module.h: one form of a twin, as it is loaded on a device. It lives as long as the worker.
#pragma once
#include "runtime/check/twin.h"
#include "runtime/instrument/support.h"

typedef struct {
    DeviceModule *module;
    DeviceKernel *kernel, *original;
    GArray *constants;
    uint64_t state_address, records_address;
    TwinState state; // As the device has it.
} TwinModule;

// `text` is what instrument_kernel wrote for `survey`. NULL, with the reason, on failure.
TwinModule *twin_module_load(const char *text, const Survey *survey, const TwinSource *source,
                             Error *err);
// Gives it `state`, and the attributes and __constant__ values that the kernel has now.
cudaError_t twin_module_refresh(TwinModule *twin, const TwinState *state, cudaStream_t stream);

// False if `status` is a failure, which `err` then explains.
bool twin_module_succeeded(cudaError_t status, Error *err);
