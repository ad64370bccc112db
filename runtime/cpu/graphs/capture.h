// capture.h: stream capture on the CPU device, and CUDA's rules for what may be done meanwhile. A
// call that breaks one invalidates the capture. Safe from any thread.
#pragma once
#include "runtime/cpu/graphs/graph.h"

// Into `graph` after its nodes `before`, or into a new graph if that is NULL.
cudaError_t capture_begin(cudaStream_t stream, Graph *graph, Node *const *before, size_t count,
                          enum cudaStreamCaptureMode mode);
cudaError_t capture_end(cudaStream_t stream, Graph **graph);
cudaError_t capture_exchange_mode(enum cudaStreamCaptureMode *mode);

typedef struct {
    enum cudaStreamCaptureStatus status;
    unsigned long long id; // This and the rest are only of an active capture.
    Graph *graph;
    const GPtrArray *last_nodes; // What the stream's next node comes after. Borrowed until then.
} CaptureFacts;

cudaError_t capture_describe(cudaStream_t stream, CaptureFacts *facts);
cudaError_t capture_set_last_nodes(cudaStream_t stream, Node *const *nodes, size_t count,
                                   unsigned flags);

// Whether work for `stream` must go to capture_add, which may refuse it, in place of its queue.
bool capture_concerns(cudaStream_t stream);
// An allocation's address is written to `given`. `attributes` are as for action_new.
cudaError_t capture_add(cudaStream_t stream, NodeParameters *given, const GArray *attributes);

// These two do nothing, and leave `*is_done` false, if the call is an ordinary one.
cudaError_t capture_record_event(cudaEvent_t event, cudaStream_t stream, bool *is_done);
cudaError_t capture_wait_event(cudaStream_t stream, cudaEvent_t event, bool *is_done);
void capture_forget_event(cudaEvent_t event);
void capture_forget_stream(cudaStream_t stream);

// For the calls that no capture can hold: on a stream, on an event, on all of the current device,
// and those that CUDA calls potentially unsafe, which the capture modes govern.
cudaError_t capture_permit_stream(cudaStream_t stream);
cudaError_t capture_permit_event(cudaEvent_t event);
cudaError_t capture_permit_device(void);
cudaError_t capture_permit_unsafe_call(void);
