#include "runtime/launch/instance.h"

#include "runtime/check/footprint.h"
#include "runtime/device/device.h"
#include "runtime/launch/kernel_fault.h"
#include "runtime/shared/ptx/function_table.h"
#include "runtime/shared/ptx/symbols.h"

typedef struct {
    Storage *storage;
    uint64_t own_address; // The module's own copy, which can be shorter than the storage.
    size_t own_bytes;
    // For a constant, whose own copy is overwritten from the storage:
    void *initial_value;
    uint64_t copied_version;
    cudaStream_t copied_on; // Another stream may run ahead of that copy.
} Tie;

struct Instance {
    const ModuleCode *code;
    DeviceModule *module;
    const PtxModule *ptx;
    Tie bindings[]; // One for each variable.
};

static bool succeeded(cudaError_t status, const char *doing, Error *err) {
    if (status && kernel_fault_report(err))
        return false;
    return status == cudaSuccess ||
           error_set(err, status == cudaErrorMemoryAllocation ? ERROR_OUT_OF_MEMORY : ERROR_CUDA,
                     "%s failed: %s", doing, device_if_open()->error_text(status));
}

static bool find_storage(Instance *instance, Error *err) {
    for (size_t i = 0; i < instance->code->variable_count; i++) {
        instance->bindings[i].storage = storage_get(&instance->code->variables[i], err);
        if (!instance->bindings[i].storage)
            return false;
    }
    return true;
}

// NULL if the compiler's cubin can be loaded as it is.
static char *fix_addresses(const Instance *instance) {
    const ModuleCode *code = instance->code;
    g_autofree PtxFixedAddress *fixed = g_new(PtxFixedAddress, code->variable_count);
    size_t count = 0;
    for (size_t i = 0; i < code->variable_count; i++)
        if (code->variables[i].space != SPACE_CONSTANT)
            fixed[count++] = (PtxFixedAddress){code->variables[i].symbol,
                                               instance->bindings[i].storage->address};
    if (count)
        return ptx_fix_addresses(code->ptx, fixed, count);
    return code->is_relocatable ? g_strdup(code->ptx) : NULL;
}

int instance_arch(const ModuleCode *code, int ordinal) {
    const Device *device = device_if_open();
    DeviceIdentity identity;
    if (device->interprets_ptx || device->identify(ordinal, &identity))
        return code->arch;
    // A cubin runs on the later GPUs of its own generation alone.
    return identity.arch / 10 > code->arch / 10 ? identity.arch : code->arch;
}

// NULL if it cannot be read. A module is loaded again on each device, and when a variable moves.
static const PtxModule *parse_once(const char *text) {
    static GHashTable *modules; // By their text.
    modules = modules ? modules : g_hash_table_new(g_str_hash, g_str_equal);
    PtxModule *module = g_hash_table_lookup(modules, text);
    Error unreadable = {0};
    if (!module && (module = ptx_parse(text, &unreadable)))
        g_hash_table_insert(modules, (char *)module->text, module);
    error_clear(&unreadable);
    return module;
}

static bool load_code(Instance *instance, Error *err) {
    const Device *device = device_if_open();
    DeviceCode code = {instance->code->cubin_path, instance->code->ptx, instance->code->kernels,
                       NULL};
    g_autofree char *ptx = fix_addresses(instance);
    int arch = instance_arch(instance->code, device->current());
    code.parsed = parse_once(ptx ? ptx : code.ptx);
    g_autofree char *tabled = code.parsed ? ptx_add_function_table(code.parsed) : NULL;
    code.ptx = tabled ? tabled : (ptx ? ptx : code.ptx);
    instance->ptx = code.parsed = tabled ? parse_once(tabled) : code.parsed;
    Error reason = {0};
    cudaError_t status = code.ptx == instance->code->ptx && arch == instance->code->arch
                             ? device->module_load(&code, &instance->module, &reason)
                             : device_assemble(&code, arch, &instance->module, &reason);
    return reason.kind ? error_move(err, &reason)
                       : succeeded(status, "loading the device code", err);
}

static cudaError_t find_own_copy(Instance *instance, size_t index) {
    const DeviceVariable *variable = &instance->code->variables[index];
    Tie *binding = &instance->bindings[index];
    cudaError_t status = device_if_open()->module_global(
        instance->module, variable->symbol, &binding->own_address, &binding->own_bytes);
    binding->own_bytes = MIN(binding->own_bytes, variable->bytes);
    if (status || variable->space != SPACE_CONSTANT)
        return status;
    binding->initial_value = g_malloc(binding->own_bytes);
    return device_copy_now(binding->initial_value, (void *)binding->own_address, binding->own_bytes,
                           NULL);
}

static cudaError_t give_value(const Tie *binding, size_t bytes) {
    Storage *storage = binding->storage;
    void *to = (void *)storage->address;
    const void *from = binding->initial_value;
    cudaError_t status = cudaSuccess;
    if (binding->own_bytes < bytes)
        status = device_if_open()->fill(to, 0, bytes, NULL);
    if (!status)
        status = device_copy_now(to, from ? from : (void *)binding->own_address, binding->own_bytes,
                                 NULL);
    storage->needs_value = status != cudaSuccess;
    storage->version++;
    footprint_note_any_write();
    return status;
}

bool instance_give_values(Instance *instance, Error *err) {
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; !status && i < instance->code->variable_count; i++)
        if (instance->bindings[i].storage->needs_value)
            status = give_value(&instance->bindings[i], instance->code->variables[i].bytes);
    return succeeded(status, "initialising a device variable", err);
}

Instance *instance_load(const ModuleCode *code, Error *err) {
    Instance *instance = g_rc_box_alloc0(sizeof *instance + code->variable_count * sizeof(Tie));
    instance->code = code;
    bool ok = find_storage(instance, err) && load_code(instance, err);
    for (size_t i = 0; ok && i < code->variable_count; i++)
        ok = succeeded(find_own_copy(instance, i), "finding a device variable", err);
    if (ok && instance_give_values(instance, err))
        return instance;
    instance_unref(instance);
    return NULL;
}

Instance *instance_ref(Instance *instance) {
    return g_rc_box_acquire(instance);
}

static void clear(void *pointer) {
    Instance *instance = pointer;
    for (size_t i = 0; i < instance->code->variable_count; i++)
        g_free(instance->bindings[i].initial_value);
}

void instance_unref(Instance *instance) {
    if (instance)
        g_rc_box_release_full(instance, clear);
}

bool instance_is_current(const Instance *instance) {
    for (size_t i = 0; i < instance->code->variable_count; i++)
        if (instance->bindings[i].storage->released)
            return false;
    return true;
}

DeviceModule *instance_module(const Instance *instance) {
    return instance->module;
}

const PtxModule *instance_ptx(const Instance *instance) {
    return instance->ptx;
}

GArray *instance_constants(const Instance *instance) {
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < instance->code->variable_count; i++)
        if (instance->code->variables[i].space == SPACE_CONSTANT)
            g_array_append_val(addresses, instance->bindings[i].storage->address);
    return addresses;
}

Storage *instance_storage(const Instance *instance, size_t variable_index) {
    return instance->bindings[variable_index].storage;
}

static bool is_stale(const Tie *binding, cudaStream_t stream) {
    return binding->storage->unsettled || binding->copied_version != binding->storage->version ||
           binding->copied_on != stream || stream == cudaStreamPerThread;
}

cudaError_t instance_refresh_constants(Instance *instance, cudaStream_t stream) {
    for (size_t i = 0; i < instance->code->variable_count; i++) {
        Tie *binding = &instance->bindings[i];
        if (!binding->initial_value || !is_stale(binding, stream))
            continue;
        cudaError_t status =
            device_if_open()->copy((void *)binding->own_address, (void *)binding->storage->address,
                                   binding->own_bytes, stream);
        if (status)
            return status;
        binding->copied_version = binding->storage->version;
        binding->copied_on = stream;
    }
    return cudaSuccess;
}

GArray *instance_constant_copies(const Instance *instance) {
    GArray *copies = g_array_new(false, false, sizeof(ConstantCopy));
    for (size_t i = 0; i < instance->code->variable_count; i++) {
        const Tie *binding = &instance->bindings[i];
        ConstantCopy copy = {binding->own_address, binding->storage->address, binding->own_bytes,
                             binding->storage->unsettled};
        if (binding->initial_value)
            g_array_append_val(copies, copy);
    }
    return copies;
}
