#include "runtime/check/twin.h"

#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/shared/ptx/function_table.h"
#include "runtime/shared/twin/instrument.h"

// A constant or static variable, in the kernel's module and in the twin's.
typedef struct {
    uint64_t from, to;
    size_t bytes;
} TwinVariable;

Twin *twin_new(KernelSource *source, Slice *slice, bool is_cooperative) {
    Twin *twin = g_new(Twin, 1);
    *twin = (Twin){source,
                   slice,
                   is_cooperative,
                   .learned = g_array_new(false, false, sizeof(uint64_t)),
                   .sites = sites_new(),
                   .variables = g_array_new(false, false, sizeof(TwinVariable)),
                   .settings_version = UINT64_MAX};
    return twin;
}

size_t twin_record_bytes(const Twin *twin) {
    return g_hash_table_size(twin->sites.lines) * sizeof(TwinRecord);
}

// Loading

static bool succeeded(cudaError_t status, Error *err) {
    return !status || (!err->kind && error_set(err, ERROR_CUDA, "its twin cannot be loaded: %s",
                                               device_if_open()->error_text(status)));
}

static char *write_text(Twin *twin, Error *err) {
    const TwinProgram *program = &twin->slice->facts->program;
    struct cudaFuncAttributes attributes;
    if (!succeeded(device_if_open()->kernel_attributes(twin->source->kernel, &attributes), err))
        return NULL;
    int registers = instrument_registers(program->entry, attributes.numRegs, twin->is_cooperative);
    sites_clear(&twin->sites); // An earlier try may have been interrupted.
    twin->sites = sites_new();
    return instrument_kernel(twin->slice, registers, &twin->sites);
}

static bool load_text(Twin *twin, const char *text, Error *err) {
    const Device *device = device_if_open();
    size_t bytes;
    cudaError_t status =
        device_assemble(&(DeviceCode){.ptx = text}, twin->source->arch, &twin->module, err);
    if (!status)
        status = device->module_global(twin->module, TWIN_RECORDS_SYMBOL, &twin->records, &bytes);
    if (!status)
        status = device->module_kernel(twin->module, twin->source->symbol, &twin->kernel);
    return succeeded(status, err);
}

static void find_variable(Twin *twin, const char *name) {
    const Device *device = device_if_open();
    TwinVariable variable;
    if (!device->module_global(twin->source->module, name, &variable.from, &variable.bytes) &&
        !device->module_global(twin->module, name, &variable.to, &variable.bytes))
        g_array_append_val(twin->variables, variable);
}

static void find_variables(Twin *twin) {
    for (guint i = 0; i < twin->slice->variables->len; i++)
        find_variable(twin, ((const PtxVariable *)twin->slice->variables->pdata[i])->name);
    if (twin->slice->facts->pointed_at->len)
        find_variable(twin, PTX_FUNCTION_TABLE);
}

const char *twin_load(Twin *twin) {
    if (twin->kernel || twin->obstacle)
        return twin->obstacle;
    Error reason = {0};
    g_autofree char *text = write_text(twin, &reason);
    if (text && load_text(twin, text, &reason)) {
        find_variables(twin);
        return NULL;
    }
    g_autofree char *headline = error_headline(&reason);
    const char *obstacle = g_intern_string(headline);
    error_clear(&reason);
    twin->kernel = NULL;
    twin->obstacle = running_interrupted() ? NULL : obstacle;
    return obstacle;
}

// Starting

static cudaError_t copy_attributes(Twin *twin) {
    const Device *device = device_if_open();
    struct cudaFuncAttributes wanted, own;
    cudaError_t status = device->kernel_attributes(twin->source->kernel, &wanted);
    if (status || (status = device->kernel_attributes(twin->kernel, &own)))
        return status;
    // The twin may have a little more static shared memory, and the launch seldom needs it all.
    int extra_bytes = MAX((int)own.sharedSizeBytes - (int)wanted.sharedSizeBytes, 0);
    if (wanted.maxDynamicSharedSizeBytes > own.maxDynamicSharedSizeBytes &&
        device->kernel_set_attribute(twin->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     wanted.maxDynamicSharedSizeBytes))
        status =
            device->kernel_set_attribute(twin->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         wanted.maxDynamicSharedSizeBytes - extra_bytes);
#define SETTING(name, field)                                                                       \
    { cudaFuncAttribute##name, wanted.field, own.field }
    const struct {
        enum cudaFuncAttribute attribute;
        int wanted, own;
    } settings[] = {
        SETTING(PreferredSharedMemoryCarveout, preferredShmemCarveout),
        SETTING(NonPortableClusterSizeAllowed, nonPortableClusterSizeAllowed),
        SETTING(RequiredClusterWidth, requiredClusterWidth),
        SETTING(RequiredClusterHeight, requiredClusterHeight),
        SETTING(RequiredClusterDepth, requiredClusterDepth),
    };
    for (size_t i = 0; !status && i < G_N_ELEMENTS(settings); i++)
        if (settings[i].wanted != settings[i].own)
            status = device->kernel_set_attribute(twin->kernel, settings[i].attribute,
                                                  settings[i].wanted);
    if (!status)
        twin->settings_version = *twin->source->settings_version;
    return status;
}

// The others are hints, or tie the kernel to other work.
static bool shapes_launch(const cudaLaunchAttribute *attribute) {
    return attribute->id == cudaLaunchAttributeClusterDimension ||
           attribute->id == cudaLaunchAttributeCooperative;
}

cudaError_t twin_start(Twin *twin, const DeviceLaunch *launch, TwinArgument *argument) {
    const Device *device = device_if_open();
    cudaError_t status = twin->settings_version == *twin->source->settings_version
                             ? cudaSuccess
                             : copy_attributes(twin);
    if (!status && twin->has_records)
        status = device->fill((void *)twin->records, 0, twin_record_bytes(twin), launch->stream);
    twin->has_records = false;
    for (guint i = 0; !status && i < twin->variables->len; i++) {
        TwinVariable variable = g_array_index(twin->variables, TwinVariable, i);
        status = device->copy((void *)variable.to, (void *)variable.from, variable.bytes,
                              launch->stream);
    }
    size_t count = twin->slice->facts->program.entry->parameter_count;
    g_autofree void **arguments = g_new(void *, count + 1);
    for (size_t i = 0; i < count; i++)
        arguments[i] = launch->arguments[i];
    arguments[count] = argument;
    g_autofree cudaLaunchAttribute *attributes =
        g_new(cudaLaunchAttribute, launch->attribute_count);
    DeviceLaunch own = *launch;
    own.kernel = twin->kernel;
    own.arguments = arguments;
    own.attributes = attributes;
    own.attribute_count = 0;
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (shapes_launch(&launch->attributes[i]))
            attributes[own.attribute_count++] = launch->attributes[i];
    return status ? status : device->launch(&own);
}
