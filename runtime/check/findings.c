#include "runtime/check/findings.h"

#include "runtime/check/spots.h"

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
    const GPtrArray *shared = findings->program->shared;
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
    return spots_in_global(&(GlobalAccess){record->address, record->bytes, site->access.alignment,
                                           site->access.type, suspects,
                                           suspects->len && source_set_only(site->sources) >= 0});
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
                       .first = spots_party(findings->program->places, &site->access,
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

void findings_report(const Findings *findings, Error *err) {
    g_autoptr(GArray) all = list_records(findings);
    g_array_sort(all, in_order);
    g_auto(Store) store = {0};
    guint count = MIN(all->len, LINES_SHOWN);
    Finding *shown = store_keep(&store, g_new(Finding, count));
    for (guint i = 0; i < count; i++)
        shown[i] = describe(findings, &g_array_index(all, Record, i), &store);
    const TwinProgram *program = findings->program;
    spots_report(&(FindingReport){program->entry->name,
                                  findings->launched_at,
                                  (json_t *)program->places,
                                  {shown, count},
                                  all->len - count},
                 err);
}
