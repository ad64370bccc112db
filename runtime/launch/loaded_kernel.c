#include "runtime/launch/loaded_kernel.h"

#include <string.h>

#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"
#include "runtime/shared/twin/instructions.h"

struct Settings {
    uint64_t digest, version;
    bool is_set[cudaFuncAttributeMax];
    int values[cudaFuncAttributeMax];
};

static void apply(Settings *settings, int attribute, int value) {
    settings->is_set[attribute] = true;
    settings->values[attribute] = value;
    settings->version++;
}

// With what earlier workers were told.
static Settings *settings_new(const char *key) {
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    Settings *settings = g_new0(Settings, 1);
    digest[2 * sizeof settings->digest] = '\0';
    settings->digest = g_ascii_strtoull(digest, NULL, 16) | 1;
    const AttributeChoice *choices = memory_choices()->attributes;
    for (size_t i = 0; i < CHOICES_MAX_ATTRIBUTES && choices[i].kernel; i++)
        if (choices[i].kernel == settings->digest &&
            (unsigned)choices[i].attribute < cudaFuncAttributeMax)
            apply(settings, choices[i].attribute, choices[i].value);
    return settings;
}

static void keep_for_next_worker(AttributeChoice choice) {
    AttributeChoice *choices = memory_choices()->attributes;
    for (size_t i = 0; i < CHOICES_MAX_ATTRIBUTES; i++) {
        if (!choices[i].kernel ||
            (choices[i].kernel == choice.kernel && choices[i].attribute == choice.attribute)) {
            choices[i] = choice;
            return;
        }
    }
}

static Settings *settings_for(const char *symbol, int device) {
    static GHashTable *all;
    if (!all)
        all = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_strdup_printf("%d %s", device, symbol);
    Settings *settings = g_hash_table_lookup(all, key);
    if (!settings) {
        settings = settings_new(key);
        g_hash_table_insert(all, g_steal_pointer(&key), settings);
    }
    return settings;
}

static cudaError_t read_device_limits(int ordinal, DeviceLimits *limits) {
    const struct {
        enum cudaDeviceAttr attribute;
        int *value;
    } fields[] = {
        {cudaDevAttrMaxThreadsPerBlock, &limits->block_threads},
        {cudaDevAttrMaxBlockDimX, &limits->block[0]},
        {cudaDevAttrMaxBlockDimY, &limits->block[1]},
        {cudaDevAttrMaxBlockDimZ, &limits->block[2]},
        {cudaDevAttrMaxGridDimX, &limits->grid[0]},
        {cudaDevAttrMaxGridDimY, &limits->grid[1]},
        {cudaDevAttrMaxGridDimZ, &limits->grid[2]},
        {cudaDevAttrMaxRegistersPerBlock, &limits->block_registers},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, &limits->shared_opt_in_bytes},
        {cudaDevAttrMultiProcessorCount, &limits->multiprocessors},
    };
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; !status && i < G_N_ELEMENTS(fields); i++)
        status = device_if_open()->attribute(ordinal, fields[i].attribute, fields[i].value);
    return status;
}

static cudaError_t read_kernel_limits(LoadedKernel *loaded) {
    struct cudaFuncAttributes attributes;
    cudaError_t status = device_if_open()->kernel_attributes(loaded->kernel, &attributes);
    if (status)
        return status;
    loaded->limits.registers = attributes.numRegs;
    loaded->limits.block_threads = attributes.maxThreadsPerBlock;
    loaded->limits.static_shared_bytes = (int)attributes.sharedSizeBytes;
    loaded->limits.dynamic_shared_bytes = attributes.maxDynamicSharedSizeBytes;
    return cudaSuccess;
}

static GArray *read_parameters(DeviceKernel *kernel) {
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(size_t));
    size_t offset, bytes;
    cudaError_t status;
    while (!(status = device_if_open()->kernel_parameter(kernel, sizes->len, &offset, &bytes)))
        g_array_append_val(sizes, bytes);
    return status == cudaErrorInvalidValue ? g_steal_pointer(&sizes) : NULL;
}

cudaError_t loaded_kernel_new(DeviceModule *module, const char *symbol, LoadedKernel **loaded) {
    g_autofree LoadedKernel *made = g_new0(LoadedKernel, 1);
    made->device = device_if_open()->current();
    cudaError_t status = device_if_open()->module_kernel(module, symbol, &made->kernel);
    if (status || (status = read_device_limits(made->device, &made->device_limits)) ||
        (status = read_kernel_limits(made)))
        return status;
    g_autofree char *name = text_kernel_name(symbol);
    made->limits.name = g_intern_string(name);
    made->ours = text_kernel_is_ours(name);
    made->parameter_bytes = read_parameters(made->kernel);
    made->settings = settings_for(symbol, made->device);
    *loaded = g_steal_pointer(&made);
    return cudaSuccess;
}

cudaError_t loaded_kernel_set(LoadedKernel *loaded, enum cudaFuncAttribute attribute, int value) {
    if ((unsigned)attribute >= cudaFuncAttributeMax)
        return cudaErrorInvalidValue;
    cudaError_t status = device_if_open()->kernel_set_attribute(loaded->kernel, attribute, value);
    if (status)
        return status;
    apply(loaded->settings, (int)attribute, value);
    keep_for_next_worker((AttributeChoice){loaded->settings->digest, (int)attribute, value});
    loaded->settings_applied = loaded->settings->version;
    return read_kernel_limits(loaded);
}

cudaError_t loaded_kernel_update(LoadedKernel *loaded) {
    const Settings *settings = loaded->settings;
    if (loaded->settings_applied == settings->version)
        return cudaSuccess;
    loaded->settings_applied = settings->version;
    // An edited kernel may refuse an old setting. A launch that needs it then says so.
    for (int attribute = 0; attribute < cudaFuncAttributeMax; attribute++)
        if (settings->is_set[attribute])
            device_if_open()->kernel_set_attribute(loaded->kernel, attribute,
                                                   settings->values[attribute]);
    return read_kernel_limits(loaded);
}

cudaError_t loaded_kernel_check_arguments(const LoadedKernel *loaded, const size_t *bytes,
                                          size_t count, Error *err) {
    const GArray *expected = loaded->parameter_bytes;
    if (expected && expected->len != count) {
        error_set(err, ERROR_LAUNCH,
                  "%s cannot start: it has %zu parameter%s on the host and %u on the device",
                  loaded->limits.name, count, text_plural(count), expected->len);
        return cudaErrorInvalidValue;
    }
    for (size_t i = 0; expected && i < count; i++) {
        if (bytes[i] == g_array_index(expected, size_t, i))
            continue;
        error_set(err, ERROR_LAUNCH,
                  "%s cannot start: argument %zu has %zu byte%s on the host and %zu on the device",
                  loaded->limits.name, i + 1, bytes[i], text_plural(bytes[i]),
                  g_array_index(expected, size_t, i));
        error_add_line(err, "  Its type must be the same on both sides: look for a long double, or "
                            "a member that depends on __CUDA_ARCH__.");
        return cudaErrorInvalidValue;
    }
    return cudaSuccess;
}

// Finding them

static struct {
    GMutex lock;
    GSList *kernels;
    GHashTable *places; // By module.
} known;

void loaded_kernel_list(LoadedKernel *loaded) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    known.kernels = g_slist_prepend(known.kernels, loaded);
}

LoadedKernel *loaded_kernel_find(const DeviceKernel *kernel) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    for (const GSList *link = known.kernels; link; link = link->next)
        if (((const LoadedKernel *)link->data)->kernel == kernel)
            return link->data;
    return NULL;
}

void loaded_kernel_set_places(const void *module, json_t *places) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    if (!known.places)
        known.places = g_hash_table_new(NULL, NULL);
    json_decref(g_hash_table_lookup(known.places, module));
    g_hash_table_insert(known.places, (void *)module, json_incref(places));
}

json_t *loaded_kernel_places(const void *module) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known.lock);
    return json_incref(g_hash_table_lookup(known.places, module));
}

char *loaded_kernel_describe_location(const DeviceKernel *kernel, const PtxLocation *location) {
    const LoadedKernel *loaded = loaded_kernel_find(kernel);
    json_auto_t *places = loaded ? loaded_kernel_places(loaded->module) : NULL;
    return own_line_describe(places, location);
}
