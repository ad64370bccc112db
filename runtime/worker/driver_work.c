#include "runtime/worker/driver_work.h"

#include <cuda.h>

#include "runtime/api/call.h"
#include "runtime/api/graph_checks.h"
#include "runtime/api/graph_constants.h"
#include "runtime/launch/node_kernels.h"
#include "runtime/shared/nvidia_libraries.h"
#include "runtime/worker/stand_ins.h"

static int launch_on(cudaStream_t stream, const StandIn *stand_in, const uint64_t *arguments) {
    if (!stream && g_str_has_suffix(stand_in->symbol, "_ptsz"))
        stream = cudaStreamPerThread;
    cudaError_t status = node_kernels_exist() && !stream_table_is_captured(stream)
                             ? node_kernels_refresh(stream)
                             : cudaSuccess;
    return status ? (int)status : stand_in_call(stand_in->original, arguments);
}

// Its stream follows the function, the grid, the block and the shared memory.
static int launch_kernel(const StandIn *stand_in, const uint64_t *arguments) {
    return launch_on((cudaStream_t)arguments[8], stand_in, arguments);
}

static int launch_configured(const StandIn *stand_in, const uint64_t *arguments) {
    const CUlaunchConfig *config = (const CUlaunchConfig *)arguments[0];
    return config ? launch_on(config->hStream, stand_in, arguments) : CUDA_ERROR_INVALID_VALUE;
}

static int launch_graph(const StandIn *stand_in, const uint64_t *arguments) {
    return launch_on((cudaStream_t)arguments[1], stand_in, arguments);
}

typedef struct {
    void *function;
    const uint64_t *arguments;
} DriverCall;

static cudaError_t call_driver(const void *context) {
    const DriverCall *call = context;
    return (cudaError_t)stand_in_call(call->function, call->arguments);
}

// The driver API has no last error, and the checks cannot follow what it does with an instance.
static int finish(cudaError_t status, const cudaGraphExec_t *instance) {
    error_clear(call_error());
    if (!status)
        graph_checks_forget(*instance);
    return (int)status;
}

static int instantiate(const StandIn *stand_in, const uint64_t *arguments) {
    const cudaGraphExec_t *instance = (const cudaGraphExec_t *)arguments[0];
    GraphUse use = {call_driver, &(DriverCall){stand_in->original, arguments}};
    return finish(graph_constants_instantiate(instance, (cudaGraph_t)arguments[1], use), instance);
}

static int update(const StandIn *stand_in, const uint64_t *arguments) {
    cudaGraphExec_t instance = (cudaGraphExec_t)arguments[0];
    GraphUse use = {call_driver, &(DriverCall){stand_in->original, arguments}};
    return finish(graph_constants_update(instance, (cudaGraph_t)arguments[1], false, use),
                  &instance);
}

static const struct {
    const char *name;
    int (*serve)(const StandIn *stand_in, const uint64_t *arguments);
} calls[] = {
    {"cuLaunchKernel", launch_kernel},
    {"cuLaunchCooperativeKernel", launch_kernel},
    {"cuLaunchKernelEx", launch_configured},
    {"cuGraphLaunch", launch_graph},
    {"cuGraphInstantiateWithFlags", instantiate},
    {"cuGraphInstantiateWithParams", instantiate},
    {"cuGraphExecUpdate", update},
};

void *driver_work_find(const char *symbol, void *original) {
    g_autofree char *name = nvidia_function_name(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (g_str_equal(name, calls[i].name))
            return stand_in_new(
                &(StandIn){calls[i].serve, g_intern_string(symbol), original, NULL});
    return NULL;
}
