// cpu_queue.h: the order in which the CPU device's work runs. Safe from any thread.
//
// Each stream is a queue, with a thread of its own while it has work. A fault stops every kernel
// and drops what is queued. The next wait or query reports it, and from then on every call does,
// until cpu_queue_recover. An interrupt during a wait is such a fault.
#pragma once
#include "runtime/device/device.h"

typedef struct Queue Queue;

// A point in a stream. It stays valid for good; the zero one has been passed.
typedef struct {
    Queue *queue;
    uint64_t count;
} Mark;

// The first member of a g_malloc'd struct that holds whatever `run` needs.
typedef struct Work {
    void (*run)(struct Work *work); // May be NULL.
    bool survives_fault;
    Mark after; // To wait for, beyond what the stream's own rules demand.
    // The queue's own:
    GArray *earlier;
    GList link;
} Work;

cudaError_t cpu_queue_open(unsigned flags, cudaStream_t *stream); // On the current device.
cudaError_t cpu_queue_close(cudaStream_t stream);                 // Its work still runs.
cudaError_t cpu_queue_describe(cudaStream_t stream, StreamFacts *facts);

// Takes `work`, and waits if the queue is full. `mark`, which may be NULL, gets the point after it.
cudaError_t cpu_queue_submit(cudaStream_t stream, Work *work, Mark *mark);
// These wait, or else say cudaErrorNotReady, until new work on `stream` could start at once.
cudaError_t cpu_queue_wait_for_stream(cudaStream_t stream);
cudaError_t cpu_queue_query_stream(cudaStream_t stream);
cudaError_t cpu_queue_wait_for_mark(Mark mark);
cudaError_t cpu_queue_query_mark(Mark mark);
cudaError_t cpu_queue_wait_for_device(int ordinal);
// Whether new work on `stream` could start at once. Unlike a query, it reports no fault.
bool cpu_queue_is_ready(cudaStream_t stream);

// Calls `release` once no work is running, since what runs now may have found the memory.
void cpu_queue_release_later(GDestroyNotify release, void *memory);

// As Device's `recover`: drops what is queued, and then forgets the fault.
void cpu_queue_recover(void);
