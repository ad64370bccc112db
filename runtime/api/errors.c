// The runtime API's error handling. None of it opens a device.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/last_error.h"
#include "runtime/api/status.h"

cudaError_t cudaGetLastError(void) {
    cudart_adopt_error();
    return last_error_collect();
}

cudaError_t cudaPeekAtLastError(void) {
    cudart_adopt_error();
    return last_error_peek();
}

const char *cudaGetErrorName(cudaError_t error) {
    return status_name(error);
}

const char *cudaGetErrorString(cudaError_t error) {
    return status_text(error);
}
