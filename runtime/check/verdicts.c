#include "runtime/check/verdicts.h"

#include <string.h>

#include "runtime/check/spots.h"
#include "runtime/check/twin_memory.h"
#include "runtime/check/written.h"
#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"
#include "runtime/memory/red_zones.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/twin/sites.h"
#include "runtime/shared/twin/twin_abi.h"

// The report on what a twin recorded.

enum { FINDINGS_ARRAYS = 16 };

typedef struct {
    const KernelFacts *facts;
    const Sites *sites;
    const DeviceLaunch *launch;      // Only its geometry is read.
    const Allocation *const *arrays; // Those that its first sources lead into, or NULL for none.
    const char *launched_at;         // Optional.
    const TwinSignals *signals;
    // One for each line of `sites`. NULL if they were lost with the device, which leaves the first
    // finding in `signals`.
    const TwinRecord *records;
} Findings;

enum { LINES_SHOWN = 5, MOST_BLOCK_THREADS = 1024 };

typedef struct {
    const CheckSite *site;
    bool is_in_shared;
    uint64_t address, bytes;
    uint64_t block, thread, thread_count;
} Record;

static uint64_t part(uint64_t word) {
    return word & ((UINT64_C(1) << TWIN_PART_BITS) - 1);
}

static Record record_at(const Sites *sites, uint64_t site, uint64_t thread) {
    return (Record){.site = &g_array_index(sites->all, CheckSite, site % TWIN_SITE_IN_SHARED),
                    .is_in_shared = site & TWIN_SITE_IN_SHARED,
                    .block = thread / MOST_BLOCK_THREADS,
                    .thread = thread % MOST_BLOCK_THREADS,
                    .thread_count = 1};
}

static Record decode(const Sites *sites, const TwinRecord *packed) {
    Record record =
        record_at(sites, part(packed->site), TWIN_TOP_RANK - (packed->site >> TWIN_PART_BITS));
    record.bytes = part(packed->bytes);
    record.thread_count = MAX(packed->thread_count, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(packed->address); i++)
        record.address |= part(packed->address[i]) << i * TWIN_PART_BITS;
    return record;
}

static GArray *list_records(const Findings *findings) {
    GArray *all = g_array_new(false, false, sizeof(Record));
    for (guint line = 0; findings->records && line < g_hash_table_size(findings->sites->lines);
         line++) {
        if (!findings->records[line].site)
            continue;
        Record record = decode(findings->sites, &findings->records[line]);
        g_array_append_val(all, record);
    }
    if (all->len)
        return all;
    const TwinSignals *signals = findings->signals;
    Record first = record_at(findings->sites, signals->first.site, signals->first.thread);
    first.address = signals->first.address;
    first.bytes = signals->first.bytes;
    return g_array_append_val(all, first);
}

// A skipped load gives 0, which may well fail an assert. The cause comes before the effect.
static int in_order(const void *a, const void *b) {
    const CheckSite *first = ((const Record *)a)->site, *second = ((const Record *)b)->site;
    int by_kind = (first->kind >= SITE_ASSERT) - (second->kind >= SITE_ASSERT);
    return by_kind ? by_kind : (first->number > second->number) - (first->number < second->number);
}

static Spot describe_variable(const Findings *findings, const Record *record, Origin origin) {
    const CheckedAccess *access = &record->site->access;
    PtxVariable part_meant = *origin.variable;
    part_meant.bytes = origin.bytes;
    Spot spot = spots_in_variable(&part_meant, findings->launch->shared_bytes,
                                  (int64_t)record->address, access->type, access->bytes);
    spot.kind = SPOT_OUTSIDE_OR_MISALIGNED;
    spot.bytes = record->bytes;
    spot.alignment = access->alignment;
    return spot;
}

static Spot describe_in_block(const Findings *findings, const Record *record) {
    const GPtrArray *shared = findings->facts->program.shared;
    const PtxVariable *only = shared->len == 1 ? shared->pdata[0] : NULL;
    if (only)
        return describe_variable(findings, record, (Origin){ORIGIN_VARIABLE, only, 0, only->bytes});
    return (Spot){SPOT_BLOCK_MEMORY, .address = record->address,
                  .alignment = record->site->access.alignment};
}

static Spot describe_global(const Findings *findings, const Record *record) {
    const CheckSite *site = record->site;
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    for (unsigned i = 0; i < FINDINGS_ARRAYS; i++) {
        const Allocation *array = findings->arrays[i];
        if (array && array->state == ALLOCATION_LIVE &&
            site->sources & (UINT64_C(1) << i | SOURCE_UNKNOWN))
            g_ptr_array_add(suspects, (void *)array);
    }
    int only = source_set_only(site->sources);
    Source source = only < 0 ? (Source){.parameter = -1}
                             : g_array_index(findings->facts->sources, Source, only);
    Spot spot =
        spots_in_global(&(GlobalAccess){record->address, record->bytes, site->access.alignment,
                                        site->access.type, suspects, suspects->len && only >= 0});
    if (spot.kind == SPOT_HOST && source.parameter >= 0) {
        spot.argument = (unsigned)source.parameter + 1;
        spot.is_member =
            findings->facts->program.entry->parameters[source.parameter]->bytes > sizeof(void *);
    }
    return spot;
}

static Spot describe_spot(const Findings *findings, const Record *record) {
    const CheckSite *site = record->site;
    if (site->kind == SITE_VARIABLE)
        return describe_variable(findings, record, site->origin);
    if (site->kind == SITE_BLOCK || record->is_in_shared)
        return describe_in_block(findings, record);
    if (site->kind == SITE_ALIGNED)
        return (Spot){site->access.space == PTX_LOCAL ? SPOT_MISALIGNED_LOCAL
                                                      : SPOT_MISALIGNED_CONSTANT,
                      .bytes = site->access.bytes};
    if (site->kind == SITE_RANK)
        return (Spot){SPOT_ABSENT_BLOCK, .address = record->address};
    return describe_global(findings, record);
}

static Finding describe(const Findings *findings, const Record *record, Store *store) {
    const CheckSite *site = record->site;
    const TwinSignals *signals = findings->signals;
    Finding finding = {site->kind == SITE_ASSERT ? FINDING_ASSERT
                       : site->kind == SITE_TRAP ? FINDING_TRAP
                                                 : FINDING_ACCESS,
                       .first = spots_party(findings->facts->program.places, &site->access,
                                            findings->launch, record->thread, record->block),
                       .thread_count = record->thread_count,
                       .is_count_whole = findings->records && !signals->uncounted &&
                                         signals->stopped != signals->found};
    const PtxVariable *text = site->origin.variable;
    if (finding.kind == FINDING_ACCESS)
        finding.spot = describe_spot(findings, record);
    else if (finding.kind == FINDING_ASSERT && text && text->initial)
        finding.text = store_keep(store, g_strndup((const char *)text->initial, text->bytes));
    return finding;
}

static void findings_report(const Findings *findings, Error *err) {
    g_autoptr(GArray) all = list_records(findings);
    g_array_sort(all, in_order);
    g_auto(Store) store = {0};
    guint count = MIN(all->len, LINES_SHOWN);
    Finding *shown = store_keep(&store, g_new(Finding, count));
    for (guint i = 0; i < count; i++)
        shown[i] = describe(findings, &g_array_index(all, Record, i), &store);
    const TwinProgram *program = &findings->facts->program;
    spots_report(&(FindingReport){program->entry->name,
                                  findings->launched_at,
                                  (json_t *)program->places,
                                  {shown, count},
                                  all->len - count,
                                  false},
                 err);
}

// Tags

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

static struct {
    GPtrArray *origins;  // Of GBytes, by number.
    GHashTable *numbers; // The reverse.
    uint64_t run_count;
    _Atomic int device_count; // No twin has run on a later one.
} runs;

void verdicts_begin_cell(void) {
    g_clear_pointer(&runs.numbers, g_hash_table_unref);
    g_clear_pointer(&runs.origins, g_ptr_array_unref);
}

static uint64_t number_of(const RunOrigin *origin) {
    if (!runs.origins) {
        runs.origins = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
        runs.numbers = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    }
    g_autoptr(GBytes) key = g_bytes_new(origin, sizeof *origin);
    void *number;
    if (!g_hash_table_lookup_extended(runs.numbers, key, NULL, &number)) {
        g_hash_table_insert(runs.numbers, key, number = GUINT_TO_POINTER(runs.origins->len));
        g_ptr_array_add(runs.origins, g_bytes_ref(key));
    }
    return MIN(GPOINTER_TO_UINT(number), (1U << ORIGIN_BITS) - 1);
}

uint64_t verdicts_new_tag(Twin *twin, const DeviceLaunch *launch, const Targets *targets,
                          Site site) {
    RunOrigin origin = {twin, site, launch->grid, launch->block, launch->shared_bytes, {0}};
    for (unsigned i = 0; i < MIN(targets->count, FINDINGS_ARRAYS); i++)
        origin.arrays[i] = targets->arrays[i];
    runs.device_count = MAX(runs.device_count, device_if_open()->current() + 1);
    return ++runs.run_count << ORIGIN_BITS | number_of(&origin);
}

// NULL for a run of an earlier cell's thread.
static const RunOrigin *origin_of(uint64_t tag) {
    uint64_t number = tag % (1U << ORIGIN_BITS);
    return runs.origins && number < runs.origins->len
               ? g_bytes_get_data(runs.origins->pdata[number], NULL)
               : NULL;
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
    findings_report(&(Findings){origin->twin->slice->facts, &origin->twin->sites, &launch,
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
    footprint_note_partial_work();
    return false;
}

static void take_stray(TwinSignals *signals) {
    const RunOrigin *origin = origin_of(signals->strayed);
    signals->strayed = 0;
    if (origin)
        origin->twin->source->has_strayed = true;
    footprint_note_any_write();
    written_note_everything();
}

bool verdicts_collect(Error *err) {
    for (int ordinal = 0; ordinal < runs.device_count && !err->kind; ordinal++) {
        TwinSignals *signals = twin_memory_signals(ordinal);
        if (signals && signals->strayed)
            take_stray(signals);
        if (!signals || !signals->found)
            continue;
        g_auto(DeviceVisit) visit = device_visit(ordinal);
        verdicts_take_finding(0, NULL, err);
    }
    return err->kind;
}

bool verdicts_are_pending(void) {
    for (int ordinal = 0; ordinal < runs.device_count; ordinal++) {
        const TwinSignals *signals = twin_memory_signals(ordinal);
        if (signals && (signals->found || signals->strayed))
            return true;
    }
    return false;
}
