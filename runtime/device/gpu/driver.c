#include "runtime/device/gpu/driver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/compatibility.h"
#include "runtime/shared/hardware.h"

#define DRIVER_LIBRARY "libcuda.so.1"

Driver gpu_driver;

#define SYMBOL_ROW(name) {G_STRINGIFY(name), #name, offsetof(Driver, name)},
static const struct {
    const char *newest, *original;
    size_t offset;
} symbols[] = {DRIVER_FUNCTIONS(SYMBOL_ROW)};

static const char install_remedy[] =
    "Install NVIDIA's driver (Ubuntu: sudo ubuntu-drivers install; Debian: sudo apt install "
    "nvidia-driver) and reboot. In a container, start it with the GPU (docker run --gpus all).";

static const struct {
    CUresult status;
    const char *remedy;
} remedies[] = {
    {CUDA_ERROR_NO_DEVICE, "Its kernel module is not loaded, or /dev/nvidia* cannot be opened: "
                           "reboot, or run sudo modprobe nvidia, and check with nvidia-smi."},
    {CUDA_ERROR_STUB_LIBRARY, "The toolkit's stub was loaded in its place: take the stubs folder "
                              "out of LD_LIBRARY_PATH."},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
     "Its library and its kernel module differ, as they do after an upgrade: reboot."},
    {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE,
     "Take the toolkit's compat folder out of LD_LIBRARY_PATH, or reboot if it was just upgraded."},
    {CUDA_ERROR_SYSTEM_NOT_READY, "Start its services: sudo systemctl start nvidia-fabricmanager."},
};

static const char *remedy_for(CUresult status) {
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++)
        if (remedies[i].status == status)
            return remedies[i].remedy;
    return "See what nvidia-smi says; reboot, and if that does not help, install the driver again.";
}

static cudaError_t fail_without_gpu(const char *reason, Error *err) {
    error_set(err, ERROR_CUDA, "there is no NVIDIA GPU on this machine (%s)", reason);
    return cudaErrorNoDevice;
}

static cudaError_t fail_to_load(const char *reason, Error *err) {
    if (!hardware_has_gpu("/"))
        return fail_without_gpu("and no driver, " DRIVER_LIBRARY, err);
    error_set(err, ERROR_CUDA, "this machine has an NVIDIA GPU, but its driver is missing: %s",
              reason);
    error_add_line(err, "  %s", install_remedy);
    return cudaErrorInsufficientDriver;
}

static cudaError_t fail_to_start(CUresult status, Error *err) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (status == CUDA_ERROR_NO_DEVICE && visible) {
        error_set(err, ERROR_CUDA, "there is no NVIDIA GPU among CUDA_VISIBLE_DEVICES=\"%s\"",
                  visible);
        error_add_line(err,
                       "  Unset it, or name a GPU that nvidia-smi lists, and restart the kernel.");
        return cudaErrorNoDevice;
    }
    bool found_nothing = status == CUDA_ERROR_NO_DEVICE || status == CUDA_ERROR_STUB_LIBRARY;
    if (found_nothing && !hardware_has_gpu("/"))
        return fail_without_gpu("the driver finds none", err);
    error_set(err, ERROR_CUDA, "NVIDIA's driver does not start: %s (error %d)",
              driver_error_text((cudaError_t)status), status);
    error_add_line(err, "  %s", remedy_for(status));
    return status == CUDA_ERROR_NO_DEVICE ? cudaErrorInitializationError : (cudaError_t)status;
}

static cudaError_t fail_as_too_old(const char *missing, Error *err) {
    error_set(err, ERROR_CUDA, "NVIDIA's driver is too old: it lacks %s", missing);
    compatibility_add_driver_remedy(CUDA_VERSION, err);
    return cudaErrorInsufficientDriver;
}

// Returns the name of a function that `library` lacks, or NULL.
static const char *bind_functions(void *library) {
    const char *missing = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        void *function = dlsym(library, symbols[i].newest);
        if (!function) // Those renamed since driver 550 kept their parameters.
            function = dlsym(library, symbols[i].original);
        if (!function)
            missing = symbols[i].original;
        memcpy((char *)&gpu_driver + symbols[i].offset, &function, sizeof function);
    }
    return missing;
}

cudaError_t driver_load(int *device_count, Error *err) {
    void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        g_autofree char *reason = g_strdup(dlerror());
        return fail_to_load(reason, err);
    }
    const char *missing = bind_functions(library);
    if (!gpu_driver.cuInit || !gpu_driver.cuDeviceGetCount || !gpu_driver.cuGetErrorString)
        return fail_to_load(DRIVER_LIBRARY " is some other library", err);
    CUresult status = gpu_driver.cuInit(0);
    if (!status)
        status = gpu_driver.cuDeviceGetCount(device_count);
    if (!status && *device_count == 0)
        status = CUDA_ERROR_NO_DEVICE;
    if (status)
        return fail_to_start(status, err);
    return missing ? fail_as_too_old(missing, err) : cudaSuccess;
}

const char *driver_error_text(cudaError_t status) {
    const char *text = NULL;
    gpu_driver.cuGetErrorString((CUresult)status, &text);
    return text ? text : "unknown error";
}
