#include "runtime/worker/libraries/jobs.h"

#include <inttypes.h>

#include "runtime/api/call.h"
#include "runtime/check/footprint.h"
#include "runtime/check/written.h"
#include "runtime/cpu/cpu_fault.h"
#include "runtime/cpu/interpreter/backing.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/slots.h"

// Queueing

static void run_in_graph(void *data) {
    const Job *job = data;
    job->run(job);
}

static void run_once(cudaStream_t stream G_GNUC_UNUSED, cudaError_t status, void *data) {
    g_autofree Job *job = data;
    if (!status)
        job->run(job);
}

bool job_is_captured(cudaStream_t stream) {
    enum cudaStreamCaptureStatus capture;
    return !device_if_open()->stream_capture_status(stream, &capture) && capture;
}

// A captured job is kept for good, as any number of graphs and their copies may come to hold it.
static cudaError_t submit(Job *job, cudaStream_t stream) {
    cudaError_t status = USING(
        stream, job_is_captured(stream) ? call_device()->stream_call_host(stream, run_in_graph, job)
                                        : call_device()->stream_call_back(stream, run_once, job));
    if (status)
        g_free(job);
    footprint_note_reads(&(Footprint){.is_open = true});
    return status;
}

cudaError_t job_queue_own(Job *job, cudaStream_t stream) {
    const char *call = job->call;
    return SERVE_AS(call, 0, submit(job, stream));
}

cudaError_t job_queue(const Job *job, size_t bytes, cudaStream_t stream) {
    return job_queue_own(g_memdup2(job, bytes), stream);
}

cudaError_t job_wait(const char *call, cudaStream_t stream) {
    return SERVE_AS(call, 0, call_device()->stream_synchronize(stream));
}

void job_refuse(Error *err) {
    running_add_place(err, 0);
    running_fail(err);
}

void job_refuse_part(const char *call, const char *what) {
    Error err = {0};
    error_set(&err, ERROR_UNSUPPORTED, "%s needs a GPU for %s", call, what);
    job_refuse(&err);
}

void job_note_write(uint64_t address, double bytes) {
    const Allocation *allocation = memory_find(address);
    if (!allocation) { // Perhaps a __device__ variable.
        footprint_note_any_write();
        return;
    }
    written_note(allocation, (Stretch){address, address + (uint64_t)MIN(bytes, allocation->size)});
    footprint_note_write(allocation);
}

void job_note_any_write(void) {
    written_note_everything();
    footprint_note_any_write();
}

// Running

static void fault(const Job *job, cudaError_t status, ErrorKind kind, const char *deed) {
    DeviceFault fault = {.status = status};
    error_set(&fault.error, kind, "%s %s", job->call, deed);
    cpu_fault_set(&fault);
}

void job_fault(const Job *job, const char *deed) {
    fault(job, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS, deed);
}

void job_lack_memory(const Job *job) {
    fault(job, cudaErrorLaunchFailure, ERROR_OUT_OF_MEMORY, "has no host memory to work in");
}

bool job_is_stopped(void) {
    return cpu_fault_is_set();
}

static void *reach(uint64_t address, size_t bytes) {
    if (slots_contain(address))
        return backing_reach(address, bytes, false);
    Region region;
    bool fits = regions_find(address, &region) && bytes <= region.end - address;
    return fits ? (void *)(address + region.to_host) : NULL;
}

void *job_reach(const Job *job, const char *operand, uint64_t address, double bytes) {
    void *data = bytes < (double)PTRDIFF_MAX ? reach(address, (size_t)bytes) : NULL;
    if (data)
        return data;
    g_autofree char *deed =
        reach(address, 1)
            ? g_strdup_printf("needs %.0f bytes of %s, whose array ends sooner", bytes, operand)
            : g_strdup_printf("was given %s at 0x%" PRIx64 ", which is not device memory", operand,
                              address);
    job_fault(job, deed);
    return NULL;
}

void *job_allocate(const Job *job, double bytes) {
    void *memory = bytes < (double)PTRDIFF_MAX ? g_try_malloc((size_t)bytes + 1) : NULL;
    if (!memory)
        job_lack_memory(job);
    return memory;
}
