#include "runtime/api/cudart.h"

#include <dlfcn.h>

#include "runtime/api/call.h"
#include "runtime/shared/nvidia_libraries.h"

typedef cudaError_t GetLastError(void);

// Only a libcudart that the worker has put behind our definitions can hold an error of a cell's.
// libcudart opens the driver for this call too, so it is asked only once the device is open.
static cudaError_t collect(void) {
    static GetLastError *_Atomic get_last_error;
    const Device *device = device_if_open();
    if (!device || !device->runs_nvidia_libraries)
        return cudaSuccess;
    if (!get_last_error)
        get_last_error = (GetLastError *)cudart_find_in(RTLD_NEXT, "cudaGetLastError");
    return get_last_error ? get_last_error() : cudaSuccess;
}

// A libcudart that is newer than the driver gives this for every call, that one included, so it
// tells nothing of what the cell did.
static bool is_standing(cudaError_t status) {
    return status == cudaErrorInsufficientDriver;
}

void cudart_adopt_error(void) {
    cudaError_t status = collect();
    if (!is_standing(status))
        call_end("a CUDA runtime call", 0, status);
}

CudartFunction *cudart_find_own(const char *name) {
    return call_device()->runtime_function ? call_device()->runtime_function(name) : NULL;
}

cudaError_t cudart_refuse(const char *symbol, Site site) {
    g_autofree char *name = nvidia_function_name(symbol);
    Error err = {0};
    error_set(&err, ERROR_UNSUPPORTED, "%s needs a GPU: the %s device does not have %s", name,
              call_device()->kind, nvidia_library_of(name)->title);
    running_add_place(&err, site);
    g_clear_pointer(&name, g_free); // running_fail may not return.
    running_fail(&err);
    return cudaErrorNotSupported;
}

bool cudart_begin(const char *name) {
    if (!cudart_find(name))
        return error_set(call_error(), ERROR_UNSUPPORTED,
                         "%s needs the CUDA toolkit's libcudart, which was not found", name);
    cudart_adopt_error();
    call_device()->select(call_device()->current());
    return true;
}

// The caller records the failure, under its own name.
cudaError_t cudart_end(cudaError_t status) {
    if (status)
        ((GetLastError *)cudart_find("cudaGetLastError"))();
    return status;
}
