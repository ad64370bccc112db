// jobs.h: a library's work on a stream of the CPU device, and its view of the device's memory.
#pragma once
#include <driver_types.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/error.h"

// The first member of a struct that holds whatever `run` needs. A graph may run it many times.
typedef struct Job {
    void (*run)(const struct Job *job);
    const char *call; // Lasting text, such as "cublasSgemm".
} Job;

// These are for the function that cell code called, since they can fail the cell.

// Queues a copy of the `bytes` that start with `job`.
cudaError_t job_queue(const Job *job, size_t bytes, cudaStream_t stream);
// The same, but takes `job`, which is from g_malloc.
cudaError_t job_queue_own(Job *job, cudaStream_t stream);
cudaError_t job_wait(const char *call, cudaStream_t stream);
bool job_is_captured(cudaStream_t stream); // Whether one that is queued now would be.
// Ends the cell with `err`, as running_fail does, and adds the line.
void job_refuse(Error *err);
// The same for an Unsupported: "`call` needs a GPU for `what`".
void job_refuse_part(const char *call, const char *what);

// Tells the checks of memory that queued work writes.
void job_note_write(uint64_t address, double bytes);
void job_note_any_write(void);

// The rest is for `run`. A failure is a fault of the device.

// Where `bytes` of device memory lie in this process, or NULL. `operand` is their name in the call.
void *job_reach(const Job *job, const char *operand, uint64_t address, double bytes);
void *job_allocate(const Job *job, double bytes); // For g_free; or NULL.
void job_lack_memory(const Job *job);
void job_fault(const Job *job, const char *deed); // "`call` `deed`" is an InvalidAccess.
bool job_is_stopped(void);                        // By any fault, or an interrupt.
