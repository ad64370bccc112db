#include "runtime/check/twin.h"

#include "runtime/check/findings.h"
#include "runtime/check/scratch.h"
#include "runtime/check/twin_module.h"
#include "runtime/instrument/instrument.h"

enum {
    // A thread that failed, or loaded a made-up 0, can leave others waiting for ever.
    GRACE_AFTER_FINDING_US = 1000000,
    BUSY_WAIT_US = 200,
    LONGEST_SLEEP_US = 1000,
};

struct Twin {
    TwinSource source; // Its places are in `survey`.
    PtxModule *ptx;
    Survey survey;
    int own_registers;
    const TwinAnalysis *analysis;
    void *analysis_state;
    TwinModule *forms[TWIN_FORM_COUNT]; // NULL until they are loaded.
    Sites sites;                        // Of the thorough form.
    bool has_records;
};

static GMutex lock;
static GHashTable *twins;

// Building

static Twin *twin_new(const TwinSource *source, const TwinAnalysis *analysis, Error *err) {
    struct cudaFuncAttributes attributes;
    g_autoptr(PtxModule) ptx = ptx_parse(source->ptx, err);
    if (!ptx || !twin_module_succeeded(
                    device_if_open()->kernel_attributes(source->kernel, &attributes), err))
        return NULL;
    const PtxFunction *entry = ptx_find_function(ptx, source->symbol);
    if (!entry || !entry->has_body) {
        error_set(err, ERROR_UNSUPPORTED, "the kernel cannot be checked: it has no PTX");
        return NULL;
    }
    Twin *twin = g_new(Twin, 1);
    *twin = (Twin){.source = *source,
                   .survey = survey_kernel(ptx, entry, source->places),
                   .own_registers = attributes.numRegs,
                   .sites = sites_new(),
                   .analysis = analysis};
    twin->source.places = NULL;
    twin->ptx = g_steal_pointer(&ptx);
    return twin;
}

Twin *twin_get(const TwinSource *source, const TwinAnalysis *analysis, Error *err) {
    g_autofree char *key = g_strdup_printf("%p %p %d", (void *)source->kernel,
                                           (const void *)analysis, source->cooperative);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    twins = twins ? twins : g_hash_table_new(g_str_hash, g_str_equal);
    Twin *twin = g_hash_table_lookup(twins, key);
    if (!twin && (twin = twin_new(source, analysis, err)))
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

TwinForm twin_quickest_form(const Twin *twin) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    bool scouts = !twin->analysis && !twin->forms[TWIN_THOROUGH] && twin->survey.may_leave_anywhere;
    return scouts ? TWIN_SCOUT : TWIN_THOROUGH;
}

// NULL on failure.
static char *write_form(Twin *twin, TwinForm form, Error *err) {
    Instrumenting how = {.registers =
                             instrument_registers(twin->survey.program.entry, twin->own_registers,
                                                  twin->source.cooperative)};
    if (form == TWIN_SCOUT)
        return instrument_scout(&twin->survey, how.registers);
    if (twin->analysis) {
        if (!twin->analysis_state &&
            !(twin->analysis_state = twin->analysis->open(&twin->survey.program, err)))
            return NULL;
        how.hooks = twin->analysis->hooks;
        how.state = twin->analysis_state;
    }
    sites_clear(&twin->sites); // An earlier try may have failed to load.
    twin->sites = sites_new();
    return instrument_kernel(&twin->survey, &how, &twin->sites);
}

bool twin_load(Twin *twin, TwinForm form, Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autofree char *text = twin->forms[form] ? NULL : write_form(twin, form, err);
    if (text)
        twin->forms[form] = twin_module_load(text, &twin->survey, &twin->source, err);
    return twin->forms[form] != NULL;
}

// Running

static size_t record_bytes(const Twin *twin) {
    return g_hash_table_size(twin->sites.lines) * sizeof(TwinRecord);
}

static cudaError_t clear_records(Twin *twin, cudaStream_t stream) {
    void *records = (void *)twin->forms[TWIN_THOROUGH]->records_address;
    return device_if_open()->fill(records, 0, record_bytes(twin), stream);
}

static cudaError_t start(Twin *twin, Scratch *scratch, const DeviceLaunch *launch,
                         const TwinOptions *options, Error *err) {
    TwinModule *form = twin->forms[options->form];
    TwinState state;
    cudaError_t status = scratch_prepare(scratch, options->writable, twin->survey.traits.uses_heap,
                                         launch->stream, &state, err);
    state.quiet = options->quiet;
    if (status || (status = twin_module_refresh(form, &state, launch->stream)) ||
        (twin->has_records && (status = clear_records(twin, launch->stream))))
        return status;
    if (twin->analysis &&
        (status = twin->analysis->prepare(twin->analysis_state, form->module, launch, err)))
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
        if (elapsed > deadline || signals->doubted ||
            (options->should_stop && options->should_stop(options->data)))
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
    cudaError_t status = device->copy(records, (void *)twin->forms[TWIN_THOROUGH]->records_address,
                                      record_bytes(twin), launch->stream);
    if (!status && !(status = device->stream_synchronize(launch->stream)))
        findings_report(&(Findings){&twin->survey.program, &twin->sites, launch, records,
                                    signals->uncounted || signals->stopped},
                        err);
    return status;
}

static TwinResult judge(Twin *twin, Scratch *scratch, const DeviceLaunch *launch, Error *err) {
    const TwinSignals *signals = scratch_signals(scratch);
    if (signals->doubted)
        return (TwinResult){.verdict = TWIN_DOUBTFUL};
    if (signals->wanted)
        return list_unsaved(scratch, launch->stream);
    if (signals->found)
        return (TwinResult){TWIN_FINDING, report(twin, launch, signals, err), NULL};
    if (signals->stopped)
        return (TwinResult){.verdict = TWIN_STOPPED};
    cudaError_t status = cudaSuccess;
    if (twin->analysis)
        status = twin->analysis->collect(twin->analysis_state, twin->forms[TWIN_THOROUGH]->module,
                                         launch, err);
    return (TwinResult){err->kind ? TWIN_FINDING : TWIN_CLEAN, status, NULL};
}

TwinResult twin_run(Twin *twin, const DeviceLaunch *launch, const TwinOptions *options,
                    Error *err) {
    DeviceLaunch own = *launch;
    own.kernel = twin->forms[options->form]->kernel;
    Scratch *scratch = scratch_acquire();
    TwinResult result = {.status = start(twin, scratch, &own, options, err)};
    if (!result.status) {
        result.status = wait_for_end(own.stream, scratch_signals(scratch), options);
        twin->has_records = scratch_signals(scratch)->found;
    }
    if (!result.status)
        result = judge(twin, scratch, &own, err);
    scratch_release(scratch);
    if (!twin_module_succeeded(result.status, err))
        result.verdict = TWIN_FAILED;
    return result;
}
