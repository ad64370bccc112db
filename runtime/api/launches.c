// The runtime API's ways to launch a kernel.
#include "runtime/api/launches.h"

#include "runtime/api/call.h"
#include "runtime/api/foreign.h"
#include "runtime/check/written.h"
#include "runtime/include/host/icuda/abi.h"
#include "runtime/launch/launch.h"

typedef struct {
    DeviceLaunch launch; // Without its arguments.
    Site site;           // The stub's own caller would be the kernel's definition.
} Configuration;

// A launch's arguments can launch too, so these nest. It is a ring because an exception or an
// interrupt can leave entries behind.
enum { MAX_NESTING = 16 };
static _Thread_local Configuration configurations[MAX_NESTING];
static _Thread_local size_t pushed;
static _Thread_local Site popped_site;

static DeviceLaunch launch_of(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream,
                              void **arguments) {
    return (DeviceLaunch){.grid = grid,
                          .block = block,
                          .shared_bytes = shared_bytes,
                          .stream = stream,
                          .arguments = arguments};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
    configurations[pushed++ % MAX_NESTING] =
        (Configuration){launch_of(grid, block, shared_bytes, stream, NULL), SITE_OF_CALLER()};
    return 0;
}

static cudaError_t refuse_plain_call(void) {
    error_set(call_error(), ERROR_LAUNCH, "a kernel was called without <<<grid, block>>>");
    return cudaErrorMissingConfiguration;
}

static cudaError_t launch_from_stub(LaunchRequest *request) {
    request->launch.stream = call_stream(request->launch.stream);
    return launch_kernel(request, call_error());
}

void icuda_launch(const void *marker, const void *caller, void **arguments, const size_t *sizes,
                  size_t count) {
    if (!pushed) {
        SERVE_AS("a launch", (Site)caller, refuse_plain_call());
        return;
    }
    const Configuration *configuration = &configurations[--pushed % MAX_NESTING];
    LaunchRequest request = {.handle = marker,
                             .launch = configuration->launch,
                             .site = configuration->site,
                             .has_sizes = true,
                             .argument_bytes = sizes,
                             .argument_count = count};
    request.launch.arguments = arguments;
    SERVE_AS("a launch", request.site, launch_from_stub(&request));
}

static cudaError_t launch_foreign(const void *handle, const DeviceLaunch *launch) {
    g_autoptr(GArray) attributes = g_array_new(false, false, sizeof(cudaLaunchAttribute));
    cudaLaunchAttribute cooperative = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
    g_array_append_vals(attributes, launch->attributes, launch->attribute_count);
    if (launch->cooperative)
        g_array_append_val(attributes, cooperative);
    cudaLaunchConfig_t config = {launch->grid,
                                 launch->block,
                                 launch->shared_bytes,
                                 launch->stream,
                                 (void *)attributes->data,
                                 attributes->len};
    footprint_note_any_write();
    written_note_everything();
    return USING(launch->stream, HAND_ON(foreign_refuse(), cudaLaunchKernelExC, &config, handle,
                                         launch->arguments));
}

static cudaError_t launch_by_handle(const void *handle, DeviceLaunch launch, Site site) {
    if (foreign_is_kernel(handle))
        return launch_foreign(handle, &launch);
    return launch_kernel(&(LaunchRequest){.handle = handle, .launch = launch, .site = site},
                         call_error());
}

cudaError_t __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       void *stream) {
    if (!pushed)
        return call_end("a launch", 0, refuse_plain_call());
    const Configuration *configuration = &configurations[--pushed % MAX_NESTING];
    *grid = configuration->launch.grid;
    *block = configuration->launch.block;
    *shared_bytes = configuration->launch.shared_bytes;
    *(cudaStream_t *)stream = configuration->launch.stream;
    popped_site = configuration->site;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream) {
    DeviceLaunch launch = launch_of(grid, block, shared_bytes, stream, arguments);
    Site site = popped_site;
    popped_site = 0;
    return SERVE_AS("a launch", site, launch_by_handle(kernel, launch, site));
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
    if (popped_site) // The stubs that CUDA 12's nvcc writes come here.
        return __cudaLaunchKernel(func, gridDim, blockDim, args, sharedMem, stream);
    DeviceLaunch launch = launch_of(gridDim, blockDim, sharedMem, stream, args);
    return SERVE(launch_by_handle(func, launch, CALL_SITE()));
}

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream) {
    DeviceLaunch launch = launch_of(gridDim, blockDim, sharedMem, stream, args);
    launch.cooperative = true;
    return SERVE(launch_by_handle(func, launch, CALL_SITE()));
}

static cudaError_t launch_configured(const cudaLaunchConfig_t *config, const void *handle,
                                     void **arguments, Site site) {
    if (config->numAttrs && !config->attrs)
        return cudaErrorInvalidValue;
    g_autofree cudaLaunchAttribute *others = g_new(cudaLaunchAttribute, config->numAttrs);
    DeviceLaunch launch = launch_of(config->gridDim, config->blockDim, config->dynamicSmemBytes,
                                    call_stream(config->stream), arguments);
    launch.attributes = others;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        if (config->attrs[i].id == cudaLaunchAttributeCooperative)
            launch.cooperative = config->attrs[i].val.cooperative;
        else
            others[launch.attribute_count++] = config->attrs[i];
    }
    return launch_by_handle(handle, launch, site);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
    return SERVE(config ? launch_configured(config, func, args, CALL_SITE())
                        : cudaErrorInvalidValue);
}
