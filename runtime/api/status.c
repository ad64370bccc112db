#include "runtime/api/status.h"

#include "runtime/api/cudart_loader.h"
#include "runtime/device/status_words.h"
#include "runtime/launch/kernel_fault.h"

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

typedef struct {
    cudaError_t status;
    ErrorKind kind;
    const char *deed; // What a kernel did, after its name. Only a fatal status has one.
} Meaning;

static const Meaning meanings[] = {
    {cudaErrorMemoryAllocation, ERROR_OUT_OF_MEMORY, NULL},
    {cudaErrorInvalidConfiguration, ERROR_LAUNCH, NULL},
    {cudaErrorMissingConfiguration, ERROR_LAUNCH, NULL},
    {cudaErrorLaunchOutOfResources, ERROR_LAUNCH, NULL},
    {cudaErrorCooperativeLaunchTooLarge, ERROR_LAUNCH, NULL},
    {cudaErrorNotSupported, ERROR_UNSUPPORTED, NULL},
    {cudaErrorIllegalAddress, ERROR_INVALID_ACCESS, "makes an access to an illegal address"},
    {cudaErrorMisalignedAddress, ERROR_INVALID_ACCESS, "makes a misaligned access"},
    {cudaErrorInvalidAddressSpace, ERROR_INVALID_ACCESS,
     "uses an instruction on a kind of memory that does not have it"},
    {cudaErrorAssert, ERROR_DEVICE_ASSERT, "fails an assert"},
    {cudaErrorLaunchFailure, ERROR_CUDA,
     "stops at a trap, or at a fault that the GPU does not name"},
    {cudaErrorIllegalInstruction, ERROR_CUDA, "stops at a trap or an illegal instruction"},
    {cudaErrorInvalidPc, ERROR_CUDA, "jumps to an address that has no code"},
    {cudaErrorHardwareStackError, ERROR_CUDA, "overflows or corrupts its stack"},
    {cudaErrorLaunchTimeout, ERROR_CUDA,
     "runs for longer than the watchdog of a GPU with a display allows, which is a few seconds; "
     "split it into shorter launches"},
    {cudaErrorContextIsDestroyed, ERROR_CUDA, "meets a context that has been destroyed"},
    {cudaErrorECCUncorrectable, ERROR_CUDA, "meets an error in the GPU's memory"},
    {cudaErrorNvlinkUncorrectable, ERROR_CUDA, "meets an error in the link between GPUs"},
};

static Meaning meaning_of(cudaError_t status) {
    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (meanings[i].status == status)
            return meanings[i];
    return (Meaning){status, ERROR_CUDA, NULL};
}

ErrorKind status_kind(cudaError_t status) {
    return meaning_of(status).kind;
}

bool status_is_fatal(cudaError_t status) {
    return meaning_of(status).deed != NULL;
}

void status_note_if_fatal(cudaError_t status) {
    Meaning meaning = meaning_of(status);
    if (!meaning.deed)
        return;
    g_autofree char *deed = g_strdup_printf("%s (%s)", meaning.deed, status_name(status));
    kernel_fault_note(status, meaning.kind, g_intern_string(deed));
}
