// device.h: all that the runtime asks of whatever runs kernels. One `Device` table serves every
// device of the process, numbered from 0.
//
// Operations are safe from any thread, and mean what the CUDA runtime call of the same purpose
// means. Those without an `ordinal` act on the calling thread's current device, 0 at first.
#pragma once
#include <driver_types.h>
#include <stdbool.h>
#include <stdint.h>
#include <vector_types.h>

#include "runtime/shared/architecture.h"
#include "runtime/shared/error.h"
#include "runtime/shared/peaks.h"
#include "runtime/shared/ptx/module.h"

// Blocks are made and mapped in multiples of this, at multiples of this.
enum { DEVICE_PAGE_BYTES = 2 << 20 };

typedef uint64_t DeviceBlock; // Physical memory, which has no address until it is mapped.
typedef struct DeviceModule DeviceModule;
typedef struct DeviceKernel DeviceKernel;
typedef void DeviceCallback(cudaStream_t stream, cudaError_t status, void *data);
typedef void RuntimeFunction(void);

typedef struct {
    char name[256];
    cudaUUID_t uuid;
    int arch; // 90 for sm_90.
    size_t memory_bytes;
} DeviceIdentity;

// The same code in both forms; a device takes the one that it needs.
typedef struct {
    const char *cubin_path;
    const char *ptx;
    const json_t *kernels;   // The compiler's figures, [{"symbol", "registers", ...}]; optional.
    const PtxModule *parsed; // `ptx`, if it has been read already. It lasts as long as the process.
} DeviceCode;

typedef struct {
    DeviceKernel *kernel;
    dim3 grid, block;
    size_t shared_bytes; // Dynamic.
    cudaStream_t stream;
    void **arguments; // One pointer for each parameter.
    bool cooperative;
    const cudaLaunchAttribute *attributes; // As for cudaLaunchKernelExC; optional.
    unsigned attribute_count;
    cudaGraphExec_t graph; // If set, this is what runs on `stream`, and the rest is not read.
} DeviceLaunch;

typedef struct {
    int ordinal;
    unsigned flags;
    uint64_t id; // Never 0, and no other stream ever has it.
} StreamFacts;

// What stopped a kernel, on a device that can tell.
typedef struct {
    cudaError_t status;
    Error error;          // What the thread did, without the rest. An interrupt is a fault too.
    DeviceKernel *kernel; // NULL, with all that follows, if none was running.
    const char *symbol;
    const PtxLocation *location; // NULL if unknown.
    uint3 thread, block;
    uint64_t address; // Of a bad access to global memory; else 0.
} DeviceFault;

typedef struct {
    const char *kind;    // "GPU" or "CPU", for labels only.
    bool interprets_ptx; // It needs no cubin, and its times say nothing of a GPU's.
    // Whether streams, events, kernels and addresses are the NVIDIA driver's own, so that the real
    // libcudart and NVIDIA's libraries can be given them.
    bool runs_nvidia_libraries;
    int driver_version;     // The newest CUDA that its driver knows, as 12080; 0 with no driver.
    bool has_few_addresses; // It is known to have about 40 bits of them.
    const char *(*error_text)(cudaError_t status);

    int (*count)(void);
    int (*current)(void);
    // Also readies this thread for NVIDIA's libraries: select(current()) before handing on a call.
    cudaError_t (*select)(int ordinal);
    cudaError_t (*identify)(int ordinal, DeviceIdentity *identity);
    cudaError_t (*attribute)(int ordinal, enum cudaDeviceAttr attribute, int *value);
    // cudaLimitPrintfFifoSize starts far above CUDA's default, and cannot change after a launch.
    cudaError_t (*get_limit)(enum cudaLimit limit, size_t *value);
    cudaError_t (*set_limit)(enum cudaLimit limit, size_t value);
    cudaError_t (*synchronize)(void);
    // Frees all that device code has allocated, on every device; none may be running. Optional.
    void (*clear_heap)(void);
    // These two are NULL where a fault is the end of the process's use of the device. Otherwise a
    // fault makes calls fail as in CUDA, but only until `recover`. The caller clears its error.
    bool (*fault)(DeviceFault *fault);
    void (*recover)(void);

    // Memory. These are for runtime/memory/; everything else allocates there.
    cudaError_t (*memory_info)(size_t *free_bytes, size_t *total_bytes);
    // For all devices. `*address` goes in as a hint, and comes back as the place that was given.
    cudaError_t (*reserve)(uint64_t *address, uint64_t bytes);
    void (*unreserve)(uint64_t address, uint64_t bytes);
    // `*fd` is the caller's, and keeps the contents alive in any process that holds it. It is -1
    // where the device cannot share memory.
    cudaError_t (*block_create)(int ordinal, size_t bytes, DeviceBlock *block, int *fd);
    cudaError_t (*block_import)(int ordinal, size_t bytes, int fd, DeviceBlock *block); // Borrows.
    cudaError_t (*block_release)(DeviceBlock block);
    // Maps the whole block. A block may be mapped at many addresses at once.
    cudaError_t (*map)(int ordinal, DeviceBlock block, uint64_t address, size_t bytes);
    cudaError_t (*unmap)(uint64_t address, size_t bytes);
    // Lets the current device's kernels touch all that is mapped for `peer`, now or later; or not.
    cudaError_t (*allow_peer)(int peer, bool is_allowed);
    // Told of each new allocation, whose contents it may make garbage. Optional.
    void (*spoil)(uint64_t address, size_t bytes);
    // Another process is about to use these bytes, and perhaps `overwrites` them all. Optional.
    void (*settle)(uint64_t address, size_t bytes, bool overwrites);
    // Where this process can read these bytes as they lie, or NULL. Optional.
    const char *(*reach)(uint64_t address, size_t bytes);
    // Device memory with no block, wherever the device likes. Optional.
    cudaError_t (*plain_allocate)(size_t bytes, uint64_t *address);
    cudaError_t (*plain_free)(uint64_t address);
    cudaError_t (*pinned_allocate)(size_t bytes, unsigned flags, uint64_t *address);
    cudaError_t (*pinned_free)(uint64_t address);
    cudaError_t (*managed_allocate)(size_t bytes, unsigned flags, uint64_t *address);
    cudaError_t (*managed_free)(uint64_t address);

    // Copies and fills are queued on `stream`, as cudaMemcpyAsync with cudaMemcpyDefault is: the
    // addresses give the direction. Follow one with stream_synchronize to wait for it.
    cudaError_t (*copy)(void *to, const void *from, size_t bytes, cudaStream_t stream);
    cudaError_t (*copy_2d)(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width_bytes, size_t height, cudaStream_t stream);
    cudaError_t (*fill)(void *to, int byte, size_t bytes, cudaStream_t stream);
    cudaError_t (*fill_2d)(void *to, size_t pitch, int byte, size_t width_bytes, size_t height,
                           cudaStream_t stream);

    // NULL, cudaStreamLegacy and cudaStreamPerThread are streams too.
    cudaError_t (*stream_create)(unsigned flags, int priority, cudaStream_t *stream);
    cudaError_t (*stream_destroy)(cudaStream_t stream);
    cudaError_t (*stream_query)(cudaStream_t stream);
    cudaError_t (*stream_synchronize)(cudaStream_t stream);
    cudaError_t (*stream_wait_event)(cudaStream_t stream, cudaEvent_t event, unsigned flags);
    cudaError_t (*stream_call_host)(cudaStream_t stream, cudaHostFn_t function, void *data);
    // Unlike a host function, a callback is called after a fault too, and is given its status.
    cudaError_t (*stream_call_back)(cudaStream_t stream, DeviceCallback *function, void *data);
    // Queues a write to a word of pinned memory. Optional.
    cudaError_t (*stream_write_word)(cudaStream_t stream, uint64_t address, uint32_t value);
    cudaError_t (*stream_capture_status)(cudaStream_t stream, enum cudaStreamCaptureStatus *status);

    cudaError_t (*event_create)(unsigned flags, cudaEvent_t *event);
    cudaError_t (*event_destroy)(cudaEvent_t event);
    cudaError_t (*event_record)(cudaEvent_t event, cudaStream_t stream);
    cudaError_t (*event_query)(cudaEvent_t event);
    cudaError_t (*event_synchronize)(cudaEvent_t event);
    cudaError_t (*event_elapsed)(cudaEvent_t start, cudaEvent_t end, float *elapsed_ms);

    // A module and its kernels belong to the device that was current when it was loaded, and last
    // as long as the process. A symbol that it lacks is cudaErrorSymbolNotFound. A kernel comes
    // fully loaded, so its first launch is not slower. A load that fails may say why in `err`.
    cudaError_t (*module_load)(const DeviceCode *code, DeviceModule **module, Error *err);
    cudaError_t (*module_global)(DeviceModule *module, const char *symbol, uint64_t *address,
                                 size_t *bytes);
    cudaError_t (*module_kernel)(DeviceModule *module, const char *symbol, DeviceKernel **kernel);

    cudaError_t (*kernel_attributes)(DeviceKernel *kernel, struct cudaFuncAttributes *attributes);
    cudaError_t (*kernel_set_attribute)(DeviceKernel *kernel, enum cudaFuncAttribute attribute,
                                        int value);
    // cudaErrorInvalidValue past the last parameter.
    cudaError_t (*kernel_parameter)(DeviceKernel *kernel, size_t index, size_t *offset,
                                    size_t *bytes);
    cudaError_t (*kernel_occupancy)(DeviceKernel *kernel, int block_threads, size_t shared_bytes,
                                    int *blocks_per_multiprocessor);
    // Whether it has gone from an interpreter to native code. NULL on a device that has no tiers.
    bool (*kernel_is_upgraded)(DeviceKernel *kernel);
    cudaError_t (*launch)(const DeviceLaunch *launch);

    // libcudart does not know our kernels, so a node's `func` is a DeviceKernel here.
    cudaError_t (*node_add)(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                            size_t after_count, const struct cudaKernelNodeParams *parameters);
    cudaError_t (*node_get)(cudaGraphNode_t node, struct cudaKernelNodeParams *parameters);
    // In `instance` alone, unless that is NULL.
    cudaError_t (*node_set)(cudaGraphExec_t instance, cudaGraphNode_t node,
                            const struct cudaKernelNodeParams *parameters);

    // Only for a device that runs NVIDIA's libraries.
    const char *(*driver_status_name)(int status); // NULL if it has none.
    void *(*driver_context)(void);                 // The current device's primary CUcontext.
    cudaError_t (*largest_cluster)(const DeviceLaunch *launch, int *blocks);
    cudaError_t (*resident_clusters)(const DeviceLaunch *launch, int *clusters);

    // Only for a device that does not run NVIDIA's libraries: libcudart does these for the others.
    cudaError_t (*host_register)(void *start, size_t bytes, unsigned flags);
    cudaError_t (*host_unregister)(void *start);
    bool (*host_is_mapped)(const void *pointer); // Pinned, managed or registered.
    cudaError_t (*stream_describe)(cudaStream_t stream, StreamFacts *facts);
    // The device's own form of one of libcudart's functions for graphs, or NULL.
    RuntimeFunction *(*runtime_function)(const char *name);
    // Fails, and spoils the capture, if the capture modes forbid this thread an unsafe call.
    cudaError_t (*permit_unsafe_call)(void);
} Device;

// Sets `*device` only if it succeeds. `*notice` may be given lasting text for device_take_notice.
typedef cudaError_t DeviceOpener(const Device **device, const char **notice, Error *err);
// A process calls one of these before all that follows: to say how its device is to be opened when
// it is first needed, or to give one that is open already.
void device_set_opener(DeviceOpener *open);
void device_use(const Device *device);

// The process's device, opened by the first call. NULL, every time, if there is none: `err` (which
// may be NULL) names what is missing and the remedy.
const Device *device_get(Error *err);
// What a runtime call returns when device_get fails, such as cudaErrorNoDevice; else cudaSuccess.
cudaError_t device_open_status(void);
// The device if it is open already, or NULL. Never waits.
const Device *device_if_open(void);
// What the user must be told of the choice before the first launch, once; else NULL.
const char *device_take_notice(void);
// Starts to open the device on a background thread that takes no signals, and returns at once.
// `listener` hears of it there, and may be NULL.
typedef void DeviceListener(const Device *device);
void device_warm(DeviceListener *listener);

// What cudaGetDeviceProperties gives.
cudaError_t device_properties(const Device *device, int ordinal, struct cudaDeviceProp *properties);

// An attribute of the open device that is current; 0 if it does not tell.
int device_attribute(enum cudaDeviceAttr which);
// Of the open device that is current. Zeros for the CPU device.
Peaks device_peaks(void);

// The shape of its clusters: its own, or else that in its kernel's `attributes`, or else 1.
dim3 device_cluster_shape(const DeviceLaunch *launch, const struct cudaFuncAttributes *attributes);

// Copies on the open device, and waits for `stream`.
cudaError_t device_copy_now(void *to, const void *from, size_t bytes, cudaStream_t stream);

cudaError_t device_wait_for(int ordinal); // Which need not be the current one.

// Makes a device current until a g_auto(DeviceVisit) ends. Do not fail the cell meanwhile.
typedef struct {
    cudaError_t status;
    int previous;
} DeviceVisit;
DeviceVisit device_visit(int ordinal);
void device_leave(DeviceVisit *visit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DeviceVisit, device_leave)

// Loads PTX that has no cubin yet. The kernel process assembles it, and caches that.

// As the open device's module_load, for `code` whose own cubin is ignored.
cudaError_t device_assemble(const DeviceCode *code, int arch, DeviceModule **module, Error *err);
