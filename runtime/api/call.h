// call.h: what every runtime call shares. A new call is one function, in the file of its subject:
//
//     cudaError_t cudaStreamQuery(cudaStream_t stream) {
//         return SERVE(call_device()->stream_query(stream));
//     }
#pragma once
#include <cuda_runtime_api.h>

#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"

// Opens the device, evaluates `status` if there is one, and records a failure under the name and
// the caller of the function that it is written in.
#define SERVE(status) SERVE_AS(__func__, SITE_OF_CALLER(), status)
#define SERVE_AS(name, site, status)                                                               \
    call_end(name, site, call_begin() ? (status) : device_open_status())
// The same for a call that gives its result through the pointer `out`.
#define SERVE_INTO(out, status) SERVE((out) ? (status) : cudaErrorInvalidValue)
// `status`, which is not evaluated if cudaDeviceReset has ended the stream or event `handle`.
#define USING(handle, status)                                                                      \
    (stream_table_check(handle, call_error()) ? cudaErrorInvalidResourceHandle : (status))
// `status`, which is not evaluated if a capture forbids the calls that CUDA names potentially
// unsafe.
#define UNSAFE(status) (call_is_unsafe_now() ? cudaErrorStreamCaptureUnsupported : (status))
// Defines `name` as a second name of a call in the same file.
#define ALSO_NAMED(function, name) __typeof__(function) name __attribute__((alias(#function)))

// The call that this thread begins next was made at `site`, by code whose default stream is the
// thread's own.
void call_announce_per_thread(Site site);
bool call_begin(void);
cudaError_t call_end(const char *name, Site site, cudaError_t status);

// The rest is for the expression inside SERVE.

static inline const Device *call_device(void) {
    return device_if_open();
}

static inline bool call_is_unsafe_now(void) {
    return call_device()->permit_unsafe_call && call_device()->permit_unsafe_call();
}

// The user's code that made the call, under either of the call's names.
#define CALL_SITE() call_site(SITE_OF_CALLER())
Site call_site(Site caller);
bool call_is_per_thread(void);
// What `stream` means to the caller, where it is not a parameter of the call's own.
cudaStream_t call_stream(cudaStream_t stream);

// Where a failing call can say more than its status does. A CudaError here is a reason, to follow
// "cudaFree failed: "; any other kind is the whole report.
Error *call_error(void);
cudaError_t call_refuse_value(const char *reason); // Returns cudaErrorInvalidValue.
cudaError_t call_check_ordinal(int ordinal);
// Returns `status`, of a call that neither waits nor writes memory that the host can see.
cudaError_t call_only_queued(cudaError_t status);

// NULL until a call has used the device. One that is merely open may still be making its context.
const Device *call_device_in_use(void);
// Notes work on a device that may not be the current one by the end of the cell.
void call_note_device(int ordinal);
// Waits for the current device and all that calls have used since the last wait, if any call has.
cudaError_t call_wait_for_devices(void);
