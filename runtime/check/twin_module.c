#include "runtime/check/twin_module.h"

#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/uplink.h"
#include "runtime/ptx/symbols.h"

// A __constant__ variable, in the kernel's module and in the twin's.
typedef struct {
    uint64_t from, to;
    size_t bytes;
} Constant;

bool twin_module_succeeded(cudaError_t status, Error *err) {
    if (!status || err->kind)
        return !status;
    return error_set(err, status == cudaErrorMemoryAllocation ? ERROR_OUT_OF_MEMORY : ERROR_CUDA,
                     "checking the kernel failed: %s", device_if_open()->error_text(status));
}

static char *share_statics(const Survey *survey, DeviceModule *original, const char *text) {
    const GPtrArray *variables = survey->variables;
    g_autofree PtxFixedAddress *fixed = g_new(PtxFixedAddress, variables->len + 1);
    size_t count = 0, bytes;
    for (guint i = 0; i < variables->len; i++) {
        const PtxVariable *variable = variables->pdata[i];
        fixed[count].symbol = variable->name;
        if (survey_is_shared_state(variable) &&
            !device_if_open()->module_global(original, variable->name, &fixed[count].address,
                                             &bytes))
            count++;
    }
    return count ? ptx_fix_addresses(text, fixed, count) : g_strdup(text);
}

static bool load(TwinModule *twin, const char *text, const TwinSource *source, Error *err) {
    const Device *device = device_if_open();
    json_auto_t *answer = NULL;
    if (!device->interprets_ptx &&
        !(answer = uplink_call(json_pack("{s:s, s:o, s:i}", "type", "assemble", "ptx",
                                         json_text(text), "arch", source->arch),
                               err)))
        return false;
    DeviceCode code = {answer ? json_get_string(answer, "cubin") : NULL, text, NULL};
    size_t bytes;
    cudaError_t status = device->module_load(&code, &twin->module, err);
    if (!status)
        status = device->module_kernel(twin->module, source->symbol, &twin->kernel);
    if (!status)
        status =
            device->module_global(twin->module, TWIN_STATE_SYMBOL, &twin->state_address, &bytes);
    if (!status)
        status = device->module_global(twin->module, TWIN_RECORDS_SYMBOL, &twin->records_address,
                                       &bytes);
    return twin_module_succeeded(status, err);
}

static void find_constants(TwinModule *twin, const Survey *survey, DeviceModule *original) {
    const Device *device = device_if_open();
    for (guint i = 0; i < survey->variables->len; i++) {
        const PtxVariable *variable = survey->variables->pdata[i];
        Constant constant;
        if (variable->space == PTX_CONST &&
            !device->module_global(original, variable->name, &constant.from, &constant.bytes) &&
            !device->module_global(twin->module, variable->name, &constant.to, &constant.bytes))
            g_array_append_val(twin->constants, constant);
    }
}

TwinModule *twin_module_load(const char *text, const Survey *survey, const TwinSource *source,
                             Error *err) {
    g_autofree char *sharing = share_statics(survey, source->module, text);
    g_autofree TwinModule *twin = g_new0(TwinModule, 1);
    if (!load(twin, sharing, source, err))
        return NULL;
    twin->original = source->kernel;
    twin->constants = g_array_new(false, false, sizeof(Constant));
    find_constants(twin, survey, source->module);
    return g_steal_pointer(&twin);
}

static cudaError_t copy_attributes(const TwinModule *twin) {
    const Device *device = device_if_open();
    struct cudaFuncAttributes wanted, own;
    cudaError_t status = device->kernel_attributes(twin->original, &wanted);
    if (status || (status = device->kernel_attributes(twin->kernel, &own)))
        return status;
    const struct {
        enum cudaFuncAttribute attribute;
        int wanted, own;
    } settings[] = {
        {cudaFuncAttributeMaxDynamicSharedMemorySize,
         MAX(wanted.maxDynamicSharedSizeBytes, own.maxDynamicSharedSizeBytes),
         own.maxDynamicSharedSizeBytes},
        {cudaFuncAttributePreferredSharedMemoryCarveout, wanted.preferredShmemCarveout,
         own.preferredShmemCarveout},
        {cudaFuncAttributeNonPortableClusterSizeAllowed, wanted.nonPortableClusterSizeAllowed,
         own.nonPortableClusterSizeAllowed},
    };
    for (size_t i = 0; !status && i < G_N_ELEMENTS(settings); i++)
        if (settings[i].wanted != settings[i].own)
            status = device->kernel_set_attribute(twin->kernel, settings[i].attribute,
                                                  settings[i].wanted);
    return status;
}

cudaError_t twin_module_refresh(TwinModule *twin, const TwinState *state, cudaStream_t stream) {
    const Device *device = device_if_open();
    cudaError_t status = copy_attributes(twin);
    for (guint i = 0; !status && i < twin->constants->len; i++) {
        Constant constant = g_array_index(twin->constants, Constant, i);
        status = device->copy((void *)constant.to, (void *)constant.from, constant.bytes, stream);
    }
    if (!status && memcmp(&twin->state, state, sizeof *state) != 0) {
        twin->state = *state;
        status = device->copy((void *)twin->state_address, &twin->state, sizeof *state, stream);
    }
    return status;
}
