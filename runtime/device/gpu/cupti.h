// cupti.h: hears of the kernels that libraries launch, through the activity records of NVIDIA's
// CUPTI, which is loaded at need. One thread at a time may start, flush and stop.
#pragma once
#include <driver_types.h>
#include <stdbool.h>
#include <stdint.h>
#include <vector_types.h>

typedef struct {
    const char *symbol; // Interned.
    int device;
    uint32_t stream_id;
    dim3 grid, block;
    double start_us; // As g_get_monotonic_time has it.
    double duration_us;
} LibraryKernel;

// Called on any thread, perhaps while another is inside the driver. So it makes no CUDA call, and
// takes no lock that is held around one.
typedef void CuptiListener(const LibraryKernel *kernel);

// Where libcupti is, or NULL.
void cupti_use(const char *path);
// Kernels of this symbol are launched through the device, so they are no library's. Safe from any
// thread.
void cupti_note_own_kernel(const char *symbol);

// Does nothing if CUPTI is absent, refuses, or serves someone else. A graph's nodes are left out.
void cupti_start(CuptiListener *listener);
bool cupti_is_tracing(void);
// Tells the listener of all the kernels that have finished.
void cupti_flush(void);
// The devices are idle. If it `may_detach`, as no other thread is using them, nothing of CUPTI
// stays in the driver's way.
void cupti_stop(bool may_detach);
// While tracing: the `stream_id` of a live stream of the driver's `context`. False if it has none.
bool cupti_stream_id(void *context, cudaStream_t stream, uint32_t *id);

// The library's own interface, as CUDA 12 and 13 have it. Each function returns 0 for success.

typedef void CuptiCallback(void *data, int domain, uint32_t id, const void *details);
typedef void CuptiBufferRequest(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void CuptiBufferReturn(void *context, uint32_t stream_id, uint8_t *buffer, size_t bytes,
                               size_t valid_bytes);

typedef struct {
    int (*cuptiGetVersion)(uint32_t *version);
    int (*cuptiSubscribe)(void **subscriber, CuptiCallback *callback, void *data);
    int (*cuptiUnsubscribe)(void *subscriber);
    int (*cuptiFinalize)(void);
    int (*cuptiGetTimestamp)(uint64_t *time_ns);
    int (*cuptiGetStreamIdEx)(void *context, cudaStream_t stream, uint8_t is_per_thread,
                              uint32_t *id);
    int (*cuptiActivityRegisterCallbacks)(CuptiBufferRequest *request, CuptiBufferReturn *give);
    int (*cuptiActivityEnable)(int kind);
    int (*cuptiActivityDisable)(int kind);
    int (*cuptiActivityFlushAll)(uint32_t flags);
    int (*cuptiActivityGetNextRecord)(uint8_t *buffer, size_t valid_bytes, void **record);
} CuptiFunctions;

// In place of cupti_use, for functions that are loaded already.
void cupti_use_functions(const CuptiFunctions *functions);
