#include "runtime/api/foreign.h"

#include <dlfcn.h>

#include "runtime/api/call.h"
#include "runtime/api/registration.h"
#include "runtime/launch/stubs.h"

// A cudaKernel_t is on the driver's heap, so an address in a loaded file is some plain function's.
bool foreign_is_kernel(const void *handle) {
    if (!handle || stubs_has(handle))
        return false;
    return registration_is_foreign(handle) ||
           (call_device()->runs_nvidia_libraries && !dladdr(handle, &(Dl_info){0}));
}

cudaError_t foreign_refuse(void) {
    error_set(call_error(), ERROR_UNSUPPORTED,
              "a library's own device code needs a GPU: the %s device runs only that of cells",
              call_device()->kind);
    return cudaErrorNotSupported;
}
