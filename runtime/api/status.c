#include "runtime/api/status.h"

#include "runtime/api/cudart.h"
#include "runtime/device/status_words.h"

static const char *ask_cudart(const char *function_name, cudaError_t status) {
    typedef const char *Describe(cudaError_t);
    Describe *describe = (Describe *)cudart_find(function_name);
    return describe ? describe(status) : "unrecognized error code";
}

const char *status_name(cudaError_t status) {
    const StatusWords *row = status_words(status);
    return row ? row->name : ask_cudart("cudaGetErrorName", status);
}

const char *status_text(cudaError_t status) {
    const StatusWords *row = status_words(status);
    return row ? row->text : ask_cudart("cudaGetErrorString", status);
}

const char *status_meaning(cudaError_t status) {
    switch (status) {
    case cudaErrorIllegalAddress:
        return "an access to an illegal address (cudaErrorIllegalAddress)";
    case cudaErrorMisalignedAddress:
        return "a misaligned access (cudaErrorMisalignedAddress)";
    case cudaErrorLaunchFailure:
        return "stops at a trap, or at a fault that the GPU does not name (cudaErrorLaunchFailure)";
    case cudaErrorIllegalInstruction:
        return "stops at a trap or an illegal instruction (cudaErrorIllegalInstruction)";
    default:
        return status_text(status);
    }
}

ErrorKind status_kind(cudaError_t status) {
    switch (status) {
    case cudaErrorMemoryAllocation:
        return ERROR_OUT_OF_MEMORY;
    case cudaErrorInvalidConfiguration:
    case cudaErrorMissingConfiguration:
    case cudaErrorLaunchOutOfResources:
    case cudaErrorCooperativeLaunchTooLarge:
        return ERROR_LAUNCH;
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
        return ERROR_INVALID_ACCESS;
    case cudaErrorNotSupported:
        return ERROR_UNSUPPORTED;
    case cudaErrorAssert:
        return ERROR_DEVICE_ASSERT;
    default:
        return ERROR_CUDA;
    }
}

bool status_is_fatal(cudaError_t status) {
    switch (status) {
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorContextIsDestroyed:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
        return true;
    default:
        return false;
    }
}
