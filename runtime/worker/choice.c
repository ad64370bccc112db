#include "runtime/worker/choice.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/cpu.h"
#include "runtime/device/gpu/gpu.h"
#include "runtime/shared/hardware.h"

static cudaError_t open_gpu(const Device **device, Error *err) {
    cudaError_t status = gpu_open(device, err);
    if (status)
        error_add_line(err, "  To run without a GPU, start the kernel with ICUDA_DEVICE=cpu.");
    return status;
}

// A GPU that is there but cannot be used is the user's to know about, not ours to work around.
static cudaError_t open_best(const Device **device, const char **notice, Error *err) {
    cudaError_t status = open_gpu(device, err);
    if (status != cudaErrorNoDevice || hardware_has_gpu("/"))
        return status;
    error_clear(err);
    *notice = "This machine has no NVIDIA GPU, so kernels run on the CPU device.";
    return cpu_open(device, err);
}

cudaError_t device_choice_open(const Device **device, const char **notice, Error *err) {
    const char *choice = getenv("ICUDA_DEVICE");
    if (!choice || !*choice || strcmp(choice, "auto") == 0)
        return open_best(device, notice, err);
    if (strcmp(choice, "gpu") == 0)
        return open_gpu(device, err);
    if (strcmp(choice, "cpu") == 0)
        return cpu_open(device, err);
    error_set(err, ERROR_USAGE, "ICUDA_DEVICE is \"%s\"; it must be auto, gpu or cpu", choice);
    return cudaErrorInvalidValue;
}
