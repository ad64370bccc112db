#include "runtime/check/twin.h"

#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/uplink.h"
#include "runtime/check/findings.h"
#include "runtime/check/instrument.h"
#include "runtime/check/scratch.h"
#include "runtime/launch/kernel_fault.h"
#include "runtime/ptx/symbols.h"

enum {
    BLOCK_REGISTERS = 1 << 16,
    FEWEST_REGISTERS = 32, // With these, registers keep no block off a multiprocessor.
    MOST_REGISTERS = 255,
    // A thread that failed, or loaded a made-up 0, can leave others waiting for ever.
    GRACE_AFTER_FINDING_US = 1000000,
    BUSY_WAIT_US = 200,
    LONGEST_SLEEP_US = 1000,
};

// A __constant__ variable, in the kernel's module and in the twin's.
typedef struct {
    uint64_t from, to;
    size_t bytes;
} Constant;

struct Twin {
    PtxModule *ptx;
    Survey survey;
    Sites sites;
    const TwinHooks *hooks;
    void *hook_state;
    DeviceKernel *original, *kernel;
    DeviceModule *module;
    GArray *constants;
    uint64_t state_address, records_address;
    TwinState state; // As the device has it.
    bool has_records;
};

static GMutex lock;
static GHashTable *twins;

static bool succeeded(cudaError_t status, Error *err) {
    if (!status || err->kind || kernel_fault_report(err))
        return !status;
    return error_set(err, status == cudaErrorMemoryAllocation ? ERROR_OUT_OF_MEMORY : ERROR_CUDA,
                     "checking the kernel failed: %s", device_if_open()->error_text(status));
}

// Building

// Registers go to groups of four warps, in eights.
static int registers_for(const struct cudaFuncAttributes *original, bool cooperative) {
    int threads = MAX((original->maxThreadsPerBlock + 127) / 128 * 128, 128);
    int own = (original->numRegs + 7) / 8 * 8;
    int registers = cooperative ? own : MAX(own, BLOCK_REGISTERS / threads / 8 * 8);
    return CLAMP(registers, FEWEST_REGISTERS, MOST_REGISTERS);
}

// A function's static variables are the kernel's own. Text, and tables that hold addresses, are not
// state, and the twin has its own.
static char *share_statics(const Twin *twin, DeviceModule *original, const char *text) {
    const GPtrArray *variables = twin->survey.variables;
    g_autofree PtxFixedAddress *fixed = g_new(PtxFixedAddress, variables->len + 1);
    size_t count = 0, bytes;
    for (guint i = 0; i < variables->len; i++) {
        const PtxVariable *variable = variables->pdata[i];
        fixed[count].symbol = variable->name;
        if (variable->space == PTX_GLOBAL && !variable->function && !variable->address_count &&
            variable->name[0] != '$' && !g_str_has_prefix(variable->name, "__unnamed") &&
            !device_if_open()->module_global(original, variable->name, &fixed[count].address,
                                             &bytes))
            count++;
    }
    return count ? ptx_fix_addresses(text, fixed, count) : g_strdup(text);
}

static bool load(Twin *twin, const char *text, const TwinSource *source, Error *err) {
    const Device *device = device_if_open();
    json_auto_t *answer = NULL;
    if (!device->interprets_ptx &&
        !(answer = uplink_call(json_pack("{s:s, s:o, s:i}", "type", "assemble", "ptx",
                                         json_text(text), "arch", source->arch),
                               err)))
        return false;
    DeviceCode code = {answer ? json_get_string(answer, "cubin") : NULL, text, NULL};
    size_t bytes;
    return succeeded(device->module_load(&code, &twin->module, err), err) &&
           succeeded(device->module_kernel(twin->module, source->symbol, &twin->kernel), err) &&
           succeeded(
               device->module_global(twin->module, TWIN_STATE_SYMBOL, &twin->state_address, &bytes),
               err) &&
           succeeded(device->module_global(twin->module, TWIN_RECORDS_SYMBOL,
                                           &twin->records_address, &bytes),
                     err);
}

static void find_constants(Twin *twin, DeviceModule *original) {
    const Device *device = device_if_open();
    for (guint i = 0; i < twin->survey.variables->len; i++) {
        const PtxVariable *variable = twin->survey.variables->pdata[i];
        Constant constant;
        if (variable->space == PTX_CONST &&
            !device->module_global(original, variable->name, &constant.from, &constant.bytes) &&
            !device->module_global(twin->module, variable->name, &constant.to, &constant.bytes))
            g_array_append_val(twin->constants, constant);
    }
}

static void twin_free(Twin *twin) {
    survey_clear(&twin->survey);
    sites_clear(&twin->sites);
    g_array_unref(twin->constants);
    ptx_module_free(twin->ptx);
    g_free(twin);
}

static Twin *twin_new(const TwinSource *source, const TwinHooks *hooks, Error *err) {
    struct cudaFuncAttributes attributes;
    g_autoptr(PtxModule) ptx = ptx_parse(source->ptx, err);
    if (!ptx || !succeeded(device_if_open()->kernel_attributes(source->kernel, &attributes), err))
        return NULL;
    const PtxFunction *entry = ptx_find_function(ptx, source->symbol);
    if (!entry || !entry->has_body) {
        error_set(err, ERROR_UNSUPPORTED, "the kernel cannot be checked: it has no PTX");
        return NULL;
    }
    Twin *twin = g_new(Twin, 1);
    *twin = (Twin){.survey = survey_kernel(ptx, entry, source->places),
                   .sites = sites_new(),
                   .hooks = hooks,
                   .original = source->kernel,
                   .constants = g_array_new(false, false, sizeof(Constant))};
    twin->ptx = g_steal_pointer(&ptx);
    twin->hook_state = hooks ? hooks->open(&twin->survey.program) : NULL;
    Instrumenting how = {hooks, twin->hook_state, registers_for(&attributes, source->cooperative)};
    g_autofree char *own = instrument_kernel(&twin->survey, &how, &twin->sites);
    g_autofree char *text = share_statics(twin, source->module, own);
    if (!load(twin, text, source, err)) {
        twin_free(twin);
        return NULL;
    }
    find_constants(twin, source->module);
    return twin;
}

Twin *twin_get(const TwinSource *source, const TwinHooks *hooks, Error *err) {
    g_autofree char *key = g_strdup_printf("%p %p %d", (void *)source->kernel, (const void *)hooks,
                                           source->cooperative);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    twins = twins ? twins : g_hash_table_new(g_str_hash, g_str_equal);
    Twin *twin = g_hash_table_lookup(twins, key);
    if (!twin && (twin = twin_new(source, hooks, err)))
        g_hash_table_insert(twins, g_steal_pointer(&key), twin);
    if (twin && twin->survey.program.places != source->places) {
        json_decref(twin->survey.program.places);
        twin->survey.program.places = json_incref(source->places);
    }
    return twin;
}

const TwinTraits *twin_traits(const Twin *twin) {
    return &twin->survey.traits;
}

// Running

static cudaError_t copy_attributes(const Twin *twin) {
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

static size_t record_bytes(const Twin *twin) {
    return g_hash_table_size(twin->sites.lines) * sizeof(TwinRecord);
}

static cudaError_t refresh_module(Twin *twin, const TwinState *state, cudaStream_t stream) {
    const Device *device = device_if_open();
    cudaError_t status = copy_attributes(twin);
    for (guint i = 0; !status && i < twin->constants->len; i++) {
        Constant constant = g_array_index(twin->constants, Constant, i);
        status = device->copy((void *)constant.to, (void *)constant.from, constant.bytes, stream);
    }
    if (!status && twin->has_records)
        status = device->fill((void *)twin->records_address, 0, record_bytes(twin), stream);
    if (!status && memcmp(&twin->state, state, sizeof *state) != 0) {
        twin->state = *state;
        status = device->copy((void *)twin->state_address, &twin->state, sizeof *state, stream);
    }
    return status;
}

static cudaError_t start(Twin *twin, Scratch *scratch, const DeviceLaunch *launch,
                         const TwinOptions *options, Error *err) {
    TwinState state;
    cudaError_t status = scratch_prepare(scratch, options->writable, twin->survey.traits.uses_heap,
                                         launch->stream, &state, err);
    state.quiet = options->quiet;
    if (status || (status = refresh_module(twin, &state, launch->stream)))
        return status;
    if (twin->hooks && twin->hooks->prepare &&
        (status = twin->hooks->prepare(twin->hook_state, twin->module, launch, err)))
        return status;
    return device_if_open()->launch(launch);
}

static cudaError_t wait_for_end(cudaStream_t stream, TwinSignals *signals,
                                const TwinOptions *options) {
    int64_t started = g_get_monotonic_time();
    int64_t deadline = options->limit_s > 0 ? (int64_t)(options->limit_s * 1e6) : INT64_MAX;
    cudaError_t status;
    while ((status = device_if_open()->stream_query(stream)) == cudaErrorNotReady) {
        int64_t elapsed = g_get_monotonic_time() - started;
        if (signals->found || signals->wanted || signals->stopped)
            deadline = MIN(deadline, elapsed + GRACE_AFTER_FINDING_US);
        if (elapsed > deadline || (options->should_stop && options->should_stop(options->data)))
            signals->stop = true;
        if (elapsed < BUSY_WAIT_US)
            g_thread_yield();
        else
            g_usleep((gulong)MIN(elapsed / 32, LONGEST_SLEEP_US));
    }
    // A query need not show what the twin printed.
    return status ? status : device_if_open()->stream_synchronize(stream);
}

static TwinResult list_unsaved(Scratch *scratch, cudaStream_t stream) {
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    cudaError_t status = scratch_read_wanted(scratch, stream, wanted);
    if (status || g_ptr_array_find(wanted, NULL, NULL))
        return (TwinResult){TWIN_UNSAVABLE, status, NULL};
    return (TwinResult){TWIN_UNSAVED, cudaSuccess, g_steal_pointer(&wanted)};
}

static cudaError_t report(const Twin *twin, const DeviceLaunch *launch, const TwinSignals *signals,
                          Error *err) {
    const Device *device = device_if_open();
    g_autofree TwinRecord *records = g_malloc0(record_bytes(twin));
    cudaError_t status =
        device->copy(records, (void *)twin->records_address, record_bytes(twin), launch->stream);
    if (!status && !(status = device->stream_synchronize(launch->stream)))
        findings_report(&(Findings){&twin->survey.program, &twin->sites, launch, records,
                                    signals->uncounted || signals->stopped},
                        err);
    return status;
}

static TwinResult judge(Twin *twin, Scratch *scratch, const DeviceLaunch *launch, Error *err) {
    const TwinSignals *signals = scratch_signals(scratch);
    if (signals->wanted)
        return list_unsaved(scratch, launch->stream);
    if (signals->found)
        return (TwinResult){TWIN_FINDING, report(twin, launch, signals, err), NULL};
    if (signals->stopped)
        return (TwinResult){.verdict = TWIN_STOPPED};
    cudaError_t status = cudaSuccess;
    if (twin->hooks && twin->hooks->collect)
        status = twin->hooks->collect(twin->hook_state, twin->module, launch, err);
    return (TwinResult){err->kind ? TWIN_FINDING : TWIN_CLEAN, status, NULL};
}

TwinResult twin_run(Twin *twin, const DeviceLaunch *launch, const TwinOptions *options,
                    Error *err) {
    DeviceLaunch own = *launch;
    own.kernel = twin->kernel;
    Scratch *scratch = scratch_acquire();
    TwinResult result = {.status = start(twin, scratch, &own, options, err)};
    if (!result.status) {
        result.status = wait_for_end(own.stream, scratch_signals(scratch), options);
        twin->has_records = scratch_signals(scratch)->found;
    }
    if (!result.status)
        result = judge(twin, scratch, &own, err);
    scratch_release(scratch);
    if (!succeeded(result.status, err))
        result.verdict = TWIN_FAILED;
    return result;
}
