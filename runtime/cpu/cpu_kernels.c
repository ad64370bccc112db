// The CPU device's modules, kernels and launches.
#include <cuda_runtime_api.h>
#include <string.h>

#include "runtime/cpu/cpu_fault.h"
#include "runtime/cpu/cpu_limits.h"
#include "runtime/cpu/cpu_model.h"
#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"
#include "runtime/cpu/interpreter/grid.h"
#include "runtime/cpu/interpreter/program.h"
#include "runtime/cpu/interpreter/regions.h"
#include "runtime/cpu/native/native.h"
#include "runtime/shared/architecture.h"
#include "runtime/shared/json.h"
#include "runtime/shared/ptx/module.h"

// The storage of a module's own .global and .const variables.

enum { ALIGNMENT_BYTES = 256 };

static bool has_storage(const PtxVariable *variable) {
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && !variable->is_extern;
}

static size_t room_for(const PtxVariable *variable) {
    return has_storage(variable) ? (variable->bytes / ALIGNMENT_BYTES + 1) * ALIGNMENT_BYTES : 0;
}

// Gives each one a region that holds its initial value, for good. Returns their addresses by the
// variable's index (0 for all other variables), or NULL if there is no room.
static uint64_t *cpu_variables_create(const PtxModule *module) {
    // The extra entry points at the storage, for a leak checker: regions know only an offset to it.
    g_autofree uint64_t *addresses = g_new0(uint64_t, module->variable_count + 1);
    size_t total = ALIGNMENT_BYTES;
    for (size_t i = 0; i < module->variable_count; i++) {
        const PtxVariable *variable = module->variables[i];
        if (has_storage(variable) && !(addresses[i] = regions_hidden_address(variable->bytes)))
            return NULL;
        total += room_for(variable);
    }
    char *bytes = g_try_malloc0(total);
    if (!bytes)
        return NULL;
    addresses[module->variable_count] = (uint64_t)bytes;
    bytes += -(uintptr_t)bytes % ALIGNMENT_BYTES;
    for (size_t i = 0; i < module->variable_count; i++) {
        const PtxVariable *variable = module->variables[i];
        if (!has_storage(variable))
            continue;
        program_initialise_variable(variable, addresses, bytes);
        regions_add(
            (Region){addresses[i], addresses[i] + variable->bytes, (uint64_t)bytes - addresses[i]});
        bytes += room_for(variable);
    }
    return g_steal_pointer(&addresses);
}

// Modules

struct DeviceModule {
    const PtxModule *ptx;
    int ordinal;
    uint64_t *addresses;
    json_t *figures;
    DeviceKernel **kernels; // By the function's index; NULL until it is asked for.
};

struct DeviceKernel {
    const DeviceModule *module;
    const PtxFunction *entry;
    Program *program;
    Upgrade *upgrade;
    struct cudaFuncAttributes attributes;
};

typedef struct {
    Work work;
    DeviceKernel *kernel;
    Grid grid;
    _Alignas(max_align_t) char parameters[];
} QueuedLaunch;

static struct {
    GMutex lock;     // For the modules, and each one's kernels and their attributes.
    GSList *modules; // They last for good, and this keeps a leak checker from saying so.
} known;

static cudaError_t module_load(const DeviceCode *code, DeviceModule **loaded, Error *err) {
    g_autoptr(PtxModule) own = code->parsed ? NULL : ptx_parse(code->ptx, err);
    const PtxModule *ptx = own ? own : code->parsed;
    if (!ptx)
        return cudaErrorInvalidPtx;
    DeviceModule module = {.ordinal = cpu_current_device(), .addresses = cpu_variables_create(ptx)};
    if (!module.addresses)
        return cudaErrorMemoryAllocation;
    module.figures = json_deep_copy(code->kernels);
    module.kernels = g_new0(DeviceKernel *, ptx->function_count);
    module.ptx = own ? g_steal_pointer(&own) : ptx;
    *loaded = g_memdup2(&module, sizeof module);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    known.modules = g_slist_prepend(known.modules, *loaded);
    return cudaSuccess;
}

static cudaError_t module_global(DeviceModule *module, const char *symbol, uint64_t *address,
                                 size_t *bytes) {
    const PtxVariable *variable = ptx_find_variable(module->ptx, symbol);
    if (!variable || !module->addresses[variable->index])
        return cudaErrorSymbolNotFound;
    *address = module->addresses[variable->index];
    *bytes = variable->bytes;
    return cudaSuccess;
}

static const json_t *figures_of(const DeviceKernel *kernel) {
    size_t i;
    const json_t *figures;
    json_array_foreach (kernel->module->figures, i, figures)
        if (g_str_equal(json_get_string(figures, "symbol"), kernel->entry->name))
            return figures;
    return NULL;
}

static int bounded_threads(int threads, const unsigned bound[3]) {
    uint64_t most = (uint64_t)bound[0] * MAX(bound[1], 1) * MAX(bound[2], 1);
    return most && most < (uint64_t)threads ? (int)most : threads;
}

static size_t constant_bytes(const PtxModule *module) {
    size_t bytes = 0;
    for (size_t i = 0; i < module->variable_count; i++)
        if (module->variables[i]->space == PTX_CONST)
            bytes += module->variables[i]->bytes;
    return bytes;
}

// The figures are those of the code that a GPU would run, wherever the compiler has given them.
static struct cudaFuncAttributes describe(const DeviceKernel *kernel) {
    const json_t *figures = figures_of(kernel);
    int registers = (int)json_get_int(figures, "registers");
    size_t shared_bytes = figures ? (size_t)json_get_int(figures, "shared_bytes")
                                  : program_shared_bytes(kernel->program);
    int threads =
        bounded_threads(architecture_block_threads(registers), kernel->entry->max_threads);
    return (struct cudaFuncAttributes){
        .sharedSizeBytes = shared_bytes,
        .constSizeBytes = constant_bytes(kernel->module->ptx),
        .localSizeBytes = (size_t)json_get_int(figures, "stack_bytes"),
        .maxThreadsPerBlock = bounded_threads(threads, kernel->entry->required_threads),
        .numRegs = registers,
        .ptxVersion = kernel->module->ptx->arch,
        .binaryVersion = kernel->module->ptx->arch,
        .maxDynamicSharedSizeBytes = MAX(MODEL_SHARED_BYTES - (int)shared_bytes, 0),
        .preferredShmemCarveout = cudaSharedmemCarveoutDefault,
        .requiredClusterWidth = (int)kernel->entry->required_cluster[0],
        .requiredClusterHeight = (int)kernel->entry->required_cluster[1],
        .requiredClusterDepth = (int)kernel->entry->required_cluster[2],
    };
}

static cudaError_t module_kernel(DeviceModule *module, const char *symbol, DeviceKernel **found) {
    const PtxFunction *entry = ptx_find_function(module->ptx, symbol);
    if (!entry || !entry->is_entry || !entry->has_body)
        return cudaErrorSymbolNotFound;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    if (!module->kernels[entry->index]) {
        DeviceKernel kernel = {.module = module,
                               .entry = entry,
                               .program =
                                   program_decode(module->ptx, entry, module->addresses, NULL)};
        kernel.upgrade = native_prepare(kernel.program);
        kernel.attributes = describe(&kernel);
        module->kernels[entry->index] = g_memdup2(&kernel, sizeof kernel);
    }
    *found = module->kernels[entry->index];
    return cudaSuccess;
}

static cudaError_t kernel_attributes(DeviceKernel *kernel, struct cudaFuncAttributes *attributes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    *attributes = kernel->attributes;
    return cudaSuccess;
}

static cudaError_t kernel_set_attribute(DeviceKernel *kernel, enum cudaFuncAttribute attribute,
                                        int value) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    int most_bytes = MODEL_SHARED_OPT_IN_BYTES - (int)kernel->attributes.sharedSizeBytes;
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value >= 0 &&
        value <= most_bytes)
        kernel->attributes.maxDynamicSharedSizeBytes = value;
    else if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout &&
             value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared)
        kernel->attributes.preferredShmemCarveout = value;
    else
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

static cudaError_t kernel_parameter(DeviceKernel *kernel, size_t index, size_t *offset,
                                    size_t *bytes) {
    if (index >= kernel->entry->parameter_count)
        return cudaErrorInvalidValue;
    *offset = program_parameter_offset(kernel->program, index);
    *bytes = kernel->entry->parameters[index]->bytes;
    return cudaSuccess;
}

static bool kernel_is_upgraded(DeviceKernel *kernel) {
    return kernel->upgrade && kernel->upgrade->code;
}

static cudaError_t kernel_occupancy(DeviceKernel *kernel, int block_threads, size_t shared_bytes,
                                    int *blocks) {
    if (block_threads <= 0)
        return cudaErrorInvalidValue;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    *blocks = cpu_model_occupancy(&kernel->attributes, block_threads, shared_bytes);
    return cudaSuccess;
}

static void run_launch(Work *work) {
    const QueuedLaunch *launch = (QueuedLaunch *)work;
    GridFault fault = {0};
    if (!grid_run(&launch->grid, &fault))
        cpu_fault_set(&(DeviceFault){.status = fault.status,
                                     .error = fault.error,
                                     .kernel = launch->kernel,
                                     .symbol = launch->kernel->entry->name,
                                     .location = fault.location,
                                     .thread = fault.thread,
                                     .block = fault.block,
                                     .address = fault.address});
}

// Attributes but for clusters and events are hints, and the stream's plain order honours them all.
static cudaError_t check_cluster(const DeviceLaunch *request, dim3 shape) {
    enum { FIRST_CLUSTER_ARCH = 90, PORTABLE_CLUSTER_BLOCKS = 8 };
    double size = (double)shape.x * shape.y * shape.z;
    if (size > 1 && request->kernel->module->ptx->arch < FIRST_CLUSTER_ARCH)
        return cudaErrorNotSupported;
    return size > PORTABLE_CLUSTER_BLOCKS || request->grid.x % shape.x ||
                   request->grid.y % shape.y || request->grid.z % shape.z
               ? cudaErrorInvalidClusterSize
               : cudaSuccess;
}

static cudaError_t check_launch(const DeviceLaunch *request, int *resident_blocks) {
    StreamFacts stream;
    dim3 block = request->block;
    cudaError_t status = cpu_queue_describe(request->stream, &stream);
    if (status || (status = kernel_occupancy(request->kernel, (int)(block.x * block.y * block.z),
                                             request->shared_bytes, resident_blocks)))
        return status;
    if (stream.ordinal != request->kernel->module->ordinal)
        return cudaErrorInvalidResourceHandle;
    return *resident_blocks ? cudaSuccess : cudaErrorLaunchOutOfResources;
}

// A kernel may signal these early, and does so at its end at the latest.
static cudaError_t record_events(const DeviceLaunch *request) {
    cudaError_t status = cudaSuccess;
    for (unsigned i = 0; !status && i < request->attribute_count; i++) {
        const cudaLaunchAttribute *attribute = &request->attributes[i];
        if (attribute->id == cudaLaunchAttributeProgrammaticEvent)
            status = cpu_record_event(attribute->val.programmaticEvent.event, request->stream);
#if CUDART_VERSION >= 12030
        if (attribute->id == cudaLaunchAttributeLaunchCompletionEvent)
            status = cpu_record_event(attribute->val.launchCompletionEvent.event, request->stream);
#endif
    }
    return status;
}

static cudaError_t launch(const DeviceLaunch *request) {
    int resident_blocks, multiprocessors = cpu_model_multiprocessors();
    dim3 cluster = device_cluster_shape(request, &request->kernel->attributes);
    cudaError_t status = check_launch(request, &resident_blocks);
    if (status || (status = check_cluster(request, cluster)))
        return status;
    DeviceKernel *kernel = request->kernel;
    DeviceFault unbuilt = {
        .status = cudaErrorInvalidPtx, .kernel = kernel, .symbol = kernel->entry->name};
    Upgrade *upgrade = native_for_launch(kernel->upgrade, cpu_fault_flag(), &unbuilt.error);
    if (unbuilt.error.kind)
        cpu_fault_set(&unbuilt);
    QueuedLaunch *queued = g_malloc0(sizeof *queued + program_parameter_bytes(kernel->program));
    queued->work.run = run_launch;
    queued->kernel = kernel;
    queued->grid = (Grid){.program = kernel->program,
                          .grid = request->grid,
                          .block = request->block,
                          .cluster = cluster,
                          .shared_bytes = request->shared_bytes,
                          .parameters = queued->parameters,
                          .cooperative = request->cooperative,
                          .multiprocessors = multiprocessors,
                          .resident_blocks = (unsigned)(resident_blocks * multiprocessors),
                          .stack_bytes = cpu_stack_bytes(),
                          .device = kernel->module->ordinal,
                          .barred_devices = cpu_barred_devices(kernel->module->ordinal),
                          .stop = cpu_fault_flag(),
                          .upgrade = upgrade};
    program_pack_arguments(kernel->program, request->arguments, queued->parameters);
    status = cpu_queue_submit(request->stream, &queued->work, NULL);
    return status ? status : record_events(request);
}

void cpu_add_kernel_operations(Device *device) {
    device->module_load = module_load;
    device->module_global = module_global;
    device->module_kernel = module_kernel;
    device->kernel_attributes = kernel_attributes;
    device->kernel_set_attribute = kernel_set_attribute;
    device->kernel_parameter = kernel_parameter;
    device->kernel_occupancy = kernel_occupancy;
    device->kernel_is_upgraded = kernel_is_upgraded;
    device->launch = launch;
}
