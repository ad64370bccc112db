#include "runtime/check/verdicts.h"

#include <string.h>

#include "runtime/check/findings.h"
#include "runtime/check/twin_memory.h"
#include "runtime/device/stream_table.h"
#include "runtime/memory/red_zones.h"

enum {
    ORIGIN_BITS = 24, // The low ones of a tag; the rest count the runs.
    PATIENCE_US = 1000000,
};

// What a report needs of a launch. A loop's launches have few of these between them.
typedef struct {
    Twin *twin;
    Site site;
    dim3 grid, block;
    size_t shared_bytes;
    const Allocation *arrays[FINDINGS_ARRAYS];
} RunOrigin;

static GPtrArray *origins;  // Of GBytes, by number.
static GHashTable *numbers; // The reverse.
static uint64_t run_count;
static _Atomic int device_count; // No twin has run on a later one.

void verdicts_begin_cell(void) {
    g_clear_pointer(&numbers, g_hash_table_unref);
    g_clear_pointer(&origins, g_ptr_array_unref);
}

static uint64_t number_of(const RunOrigin *origin) {
    if (!origins) {
        origins = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
        numbers = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    }
    g_autoptr(GBytes) key = g_bytes_new(origin, sizeof *origin);
    void *number;
    if (!g_hash_table_lookup_extended(numbers, key, NULL, &number)) {
        g_hash_table_insert(numbers, key, number = GUINT_TO_POINTER(origins->len));
        g_ptr_array_add(origins, g_bytes_ref(key));
    }
    return MIN(GPOINTER_TO_UINT(number), (1U << ORIGIN_BITS) - 1);
}

uint64_t verdicts_new_tag(Twin *twin, const DeviceLaunch *launch, const Targets *targets,
                          Site site) {
    RunOrigin origin = {twin, site, launch->grid, launch->block, launch->shared_bytes, {0}};
    for (unsigned i = 0; i < MIN(targets->count, FINDINGS_ARRAYS); i++)
        origin.arrays[i] = targets->arrays[i];
    device_count = MAX(device_count, device_if_open()->current() + 1);
    return ++run_count << ORIGIN_BITS | number_of(&origin);
}

// NULL for a run of an earlier cell's thread.
static const RunOrigin *origin_of(uint64_t tag) {
    uint64_t number = tag % (1U << ORIGIN_BITS);
    return origins && number < origins->len ? g_bytes_get_data(origins->pdata[number], NULL) : NULL;
}

// Clears them too. NULL if the device can no longer be read.
static TwinRecord *take_records(const Twin *twin, cudaStream_t stream) {
    const Device *device = device_if_open();
    size_t bytes = twin_record_bytes(twin);
    g_autofree TwinRecord *records = g_malloc0(bytes);
    if (device->copy(records, (void *)twin->records, bytes, stream) ||
        device->fill((void *)twin->records, 0, bytes, stream) || device->stream_synchronize(stream))
        return NULL;
    return g_steal_pointer(&records);
}

static void report(const RunOrigin *origin, const TwinSignals *signals, const TwinRecord *records,
                   Error *err) {
    // An initialiser's report has the %array line.
    g_autofree char *place =
        origin->twin->source->is_initialiser ? NULL : running_describe(origin->site);
    DeviceLaunch launch = {
        .grid = origin->grid, .block = origin->block, .shared_bytes = origin->shared_bytes};
    findings_report(&(Findings){&origin->twin->slice->facts->program, &origin->twin->sites, &launch,
                                origin->arrays, place, signals, records},
                    err);
}

// A device that outlives a kernel's fault is past it here, since the finding explains that.
static bool wait_for_twins(void) {
    const Device *device = device_if_open();
    if (stream_table_is_capturing())
        return false;
    cudaError_t status = stream_table_wait_for_all(PATIENCE_US);
    if (status && status != cudaErrorNotReady && device->recover && !running_interrupted()) {
        device->recover();
        return true;
    }
    return !status;
}

bool verdicts_take_finding(uint64_t awaited, cudaStream_t stream, Error *err) {
    TwinSignals *signals = twin_memory_signals(device_if_open()->current());
    const RunOrigin *origin = origin_of(signals->found);
    bool is_awaited = signals->found == awaited;
    bool has_ended = is_awaited || wait_for_twins();
    g_autofree TwinRecord *records =
        origin && has_ended ? take_records(origin->twin, stream) : NULL;
    if (origin &&
        (is_awaited || signals->first.site % TWIN_SITE_IN_SHARED < origin->twin->sites.all->len))
        report(origin, signals, records, err);
    if (origin && !records)
        origin->twin->has_records = true;
    twin_memory_forget_finding();
    if (is_awaited || !err->kind)
        return is_awaited;
    error_add_line(err, "  The cell did not wait for this check, so the launch and some later "
                        "ones may have been applied.");
    red_zones_abandon();
    return false;
}

static void take_stray(TwinSignals *signals) {
    const RunOrigin *origin = origin_of(signals->strayed);
    signals->strayed = 0;
    if (origin)
        origin->twin->source->has_strayed = true;
    footprint_note_any_write();
}

bool verdicts_collect(Error *err) {
    const Device *device = device_if_open();
    for (int ordinal = 0; ordinal < device_count && !err->kind; ordinal++) {
        TwinSignals *signals = twin_memory_signals(ordinal);
        if (signals && signals->strayed)
            take_stray(signals);
        if (!signals || !signals->found)
            continue;
        int current = device->current();
        device->select(ordinal);
        verdicts_take_finding(0, NULL, err);
        device->select(current);
    }
    return err->kind;
}

bool verdicts_are_pending(void) {
    for (int ordinal = 0; ordinal < device_count; ordinal++) {
        const TwinSignals *signals = twin_memory_signals(ordinal);
        if (signals && (signals->found || signals->strayed))
            return true;
    }
    return false;
}
