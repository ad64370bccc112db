#include "runtime/check/findings.h"

#include <inttypes.h>

#include "runtime/check/declarations.h"
#include "runtime/shared/text.h"
#include "runtime/shared/twin/own_line.h"

enum { LINES_SHOWN = 5, MOST_BLOCK_THREADS = 1024 };

typedef struct {
    const CheckSite *site;
    bool is_in_shared;
    uint64_t address, bytes;
    uint64_t block, thread, thread_count;
} Finding;

static uint64_t part(uint64_t word) {
    return word & ((UINT64_C(1) << TWIN_PART_BITS) - 1);
}

static Finding finding_at(const Sites *sites, uint64_t site, uint64_t thread) {
    return (Finding){.site = &g_array_index(sites->all, CheckSite, site % TWIN_SITE_IN_SHARED),
                     .is_in_shared = site & TWIN_SITE_IN_SHARED,
                     .block = thread / MOST_BLOCK_THREADS,
                     .thread = thread % MOST_BLOCK_THREADS,
                     .thread_count = 1};
}

static Finding decode(const Sites *sites, const TwinRecord *record) {
    Finding finding =
        finding_at(sites, part(record->site), TWIN_TOP_RANK - (record->site >> TWIN_PART_BITS));
    finding.bytes = part(record->bytes);
    finding.thread_count = MAX(record->thread_count, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(record->address); i++)
        finding.address |= part(record->address[i]) << i * TWIN_PART_BITS;
    return finding;
}

static GArray *list_findings(const Findings *findings) {
    GArray *all = g_array_new(false, false, sizeof(Finding));
    for (guint line = 0; findings->records && line < g_hash_table_size(findings->sites->lines);
         line++) {
        if (!findings->records[line].site)
            continue;
        Finding finding = decode(findings->sites, &findings->records[line]);
        g_array_append_val(all, finding);
    }
    if (all->len)
        return all;
    const TwinSignals *signals = findings->signals;
    Finding first = finding_at(findings->sites, signals->first.site, signals->first.thread);
    first.address = signals->first.address;
    first.bytes = signals->first.bytes;
    return g_array_append_val(all, first);
}

// A skipped load gives 0, which may well fail an assert. The cause comes before the effect.
static int in_order(const void *a, const void *b) {
    const CheckSite *first = ((const Finding *)a)->site, *second = ((const Finding *)b)->site;
    int by_kind = (first->kind >= SITE_ASSERT) - (second->kind >= SITE_ASSERT);
    return by_kind ? by_kind : (first->number > second->number) - (first->number < second->number);
}

static char *describe_variable(const Findings *findings, const Finding *finding, Origin origin) {
    const CheckedAccess *access = &finding->site->access;
    PtxVariable part_meant = *origin.variable;
    part_meant.bytes = origin.bytes;
    NamedArray array =
        wording_variable(&part_meant, findings->launch->shared_bytes, access->type, access->bytes);
    declarations_look_up(findings->program->places, access->instruction->location, &array);
    return wording_within(&array, (int64_t)finding->address, finding->bytes, access->alignment);
}

static char *describe_in_block(const Findings *findings, const Finding *finding) {
    const GPtrArray *shared = findings->program->shared;
    const PtxVariable *only = shared->len == 1 ? shared->pdata[0] : NULL;
    if (only)
        return describe_variable(findings, finding,
                                 (Origin){ORIGIN_VARIABLE, only, 0, only->bytes});
    size_t alignment = finding->site->access.alignment;
    g_autofree char *fault = finding->address % alignment
                                 ? g_strdup_printf("misaligned for %zu bytes", alignment)
                                 : g_strdup("outside it");
    return g_strdup_printf("byte %" PRId64 " of the block's shared memory, which is %s",
                           (int64_t)finding->address, fault);
}

static char *describe_global(const Findings *findings, const Finding *finding) {
    const CheckSite *site = finding->site;
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    for (unsigned i = 0; i < FINDINGS_ARRAYS; i++) {
        const Allocation *array = findings->arrays[i];
        if (array && array->state == ALLOCATION_LIVE &&
            site->sources & (UINT64_C(1) << i | SOURCE_UNKNOWN))
            g_ptr_array_add(suspects, (void *)array);
    }
    return wording_global(&(GlobalAccess){finding->address, finding->bytes, site->access.alignment,
                                          site->access.type, suspects,
                                          suspects->len && source_set_only(site->sources) >= 0});
}

static char *describe_target(const Findings *findings, const Finding *finding) {
    const CheckSite *site = finding->site;
    if (site->kind == SITE_VARIABLE)
        return describe_variable(findings, finding, site->origin);
    if (site->kind == SITE_BLOCK || finding->is_in_shared)
        return describe_in_block(findings, finding);
    if (site->kind == SITE_ALIGNED)
        return g_strdup_printf("%zu bytes of %s memory at a misaligned address", site->access.bytes,
                               site->access.space == PTX_LOCAL ? "local" : "constant");
    if (site->kind == SITE_RANK)
        return g_strdup_printf("the shared memory of block %" PRIu64
                               " of its cluster, which has no such block",
                               finding->address);
    return describe_global(findings, finding);
}

static char *describe_deed(const Findings *findings, const Finding *finding) {
    const CheckSite *site = finding->site;
    const PtxVariable *text = site->origin.variable;
    if (site->kind == SITE_TRAP)
        return g_strdup("stops at a trap");
    if (site->kind == SITE_ASSERT)
        return text && text->initial ? g_strdup_printf("fails assert(%.*s)", (int)text->bytes,
                                                       (const char *)text->initial)
                                     : g_strdup("fails an assert");
    g_autofree char *target = describe_target(findings, finding);
    return g_strdup_printf("%s %s", site->access.kind == CHECK_READ ? "reads" : "writes", target);
}

static void add_finding(const Findings *findings, const Finding *finding, Error *err) {
    const CheckSite *site = finding->site;
    g_autofree char *kernel = wording_kernel(findings->program->entry->name);
    g_autofree char *deed = describe_deed(findings, finding);
    g_autofree char *place =
        own_line_describe(findings->program->places, site->access.instruction->location);
    g_autofree char *thread = wording_thread_of(findings->launch, finding->thread, finding->block);
    ErrorKind kind = site->kind == SITE_ASSERT ? ERROR_DEVICE_ASSERT
                     : site->kind == SITE_TRAP ? ERROR_CUDA
                                               : ERROR_INVALID_ACCESS;
    const TwinSignals *signals = findings->signals;
    bool is_whole = findings->records && !signals->uncounted && signals->stopped != signals->found;
    const char *launched_at = err->kind ? NULL : findings->launched_at;
    if (err->kind)
        error_add_line(err, "%s also %s", kernel, deed);
    else
        error_set(err, kind, "%s %s", kernel, deed);
    if (place)
        error_add_line(err, "  %s", place);
    error_add_line(err, "  %s; %s%" PRIu64 " thread%s in all%s%s", thread,
                   is_whole ? "" : "at least ", finding->thread_count,
                   text_plural(finding->thread_count), launched_at ? "; launched at " : "",
                   launched_at ? launched_at : "");
}

void findings_report(const Findings *findings, Error *err) {
    g_autoptr(GArray) all = list_findings(findings);
    g_array_sort(all, in_order);
    error_clear(err);
    for (guint i = 0; i < MIN(all->len, LINES_SHOWN); i++)
        add_finding(findings, &g_array_index(all, Finding, i), err);
    if (all->len > LINES_SHOWN)
        error_add_line(err, "  There are faults on %u more line%s.", all->len - LINES_SHOWN,
                       text_plural(all->len - LINES_SHOWN));
}
