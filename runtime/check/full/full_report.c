#include "runtime/check/full/full_report.h"

#include "runtime/check/declarations.h"
#include "runtime/check/wording.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/twin/own_line.h"

typedef struct {
    const FullPlan *plan;
    const IcudaShadow *shadow;
    const DeviceLaunch *launch;
    const IcudaFinding *finding;
    const char *kernel;
} Report;

static const PtxInstruction *instruction_of(const Report *report, int party) {
    return report->plan->sites->pdata[report->finding->sites[party]];
}

static CheckedAccess access_of(const Report *report, int party) {
    CheckedAccess accesses[CHECKED_ACCESSES_MAX] = {0};
    checked_accesses_of(instruction_of(report, party), accesses);
    return accesses[0];
}

static const char *verb_of(const Report *report, int party) {
    static const char *const verbs[] = {
        [CHECK_READ] = "reads", [CHECK_WRITE] = "writes", [CHECK_ATOMIC] = "atomically updates"};
    return verbs[access_of(report, party).kind];
}

static void add_party(const Report *report, int party, const char *deed, Error *err) {
    g_autofree char *place =
        own_line_describe(report->plan->program->places, instruction_of(report, party)->location);
    g_autofree char *thread =
        wording_thread_of(report->launch, report->finding->threads[party], report->finding->block);
    if (place)
        error_add_line(err, "  %s", place);
    error_add_line(err, "  %s%s%s", thread, *deed ? " " : "", deed);
}

static char *shared_element(const Report *report) {
    const IcudaSharedArray *arrays = report->shadow->arrays;
    uint64_t place = report->finding->place;
    unsigned index = 0;
    while (index + 1 < report->shadow->array_count &&
           place - arrays[index].offset >= arrays[index].bytes)
        index++;
    CheckedAccess access = access_of(report, 0);
    NamedArray array = wording_variable(report->plan->program->shared->pdata[index],
                                        report->launch->shared_bytes, access.type, access.bytes);
    declarations_look_up(report->plan->program->places, access.instruction->location, &array);
    return wording_element(&array, (int64_t)(place - arrays[index].offset));
}

static void report_barrier(const Report *report, Error *err) {
    bool is_at_another = g_str_has_prefix(instruction_of(report, 1)->opcode, "bar");
    error_set(err, ERROR_BARRIER, "part of a block of %s misses a barrier", report->kernel);
    add_party(report, 0, "waits at this barrier", err);
    add_party(report, 1, is_at_another ? "waits at this one instead" : "skips it, and goes on here",
              err);
}

static void report_race(const Report *report, Error *err) {
    g_autofree char *element = shared_element(report);
    error_set(err, ERROR_DATA_RACE,
              "in %s, one thread %s %s and another %s it, with no barrier between", report->kernel,
              verb_of(report, 0), element, verb_of(report, 1));
    for (int party = 0; party < 2; party++) {
        g_autofree char *deed = g_strdup_printf("%s it", verb_of(report, party));
        add_party(report, party, deed, err);
    }
}

static void report_unwritten_shared(const Report *report, Error *err) {
    g_autofree char *element = shared_element(report);
    error_set(err, ERROR_UNINITIALIZED_READ,
              "%s %s %s, shared memory that nothing in the block has written", report->kernel,
              verb_of(report, 0), element);
    add_party(report, 0, "", err);
}

static void report_unwritten_global(const Report *report, Error *err) {
    const Allocation *allocation = memory_nearest(report->finding->place);
    CheckedAccess access = access_of(report, 0);
    NamedArray array = wording_allocation(allocation, access.type, access.bytes);
    g_autofree char *element =
        wording_element(&array, (int64_t)(report->finding->place - allocation->address));
    error_set(err, ERROR_UNINITIALIZED_READ,
              "%s %s %s, which nothing has written since it was allocated", report->kernel,
              verb_of(report, 0), element);
    add_party(report, 0, "", err);
}

void full_report(const FullPlan *plan, const IcudaShadow *shadow, const DeviceLaunch *launch,
                 Error *err) {
    static void (*const reporters[])(const Report *report, Error *err) = {
        [ICUDA_BARRIER_MISSED] = report_barrier,
        [ICUDA_RACE] = report_race,
        [ICUDA_UNWRITTEN_SHARED] = report_unwritten_shared,
        [ICUDA_UNWRITTEN_GLOBAL] = report_unwritten_global,
    };
    g_autofree char *kernel = wording_kernel(plan->program->entry->name);
    for (int kind = 0; kind < ICUDA_FINDING_KINDS; kind++)
        if (shadow->findings[kind].rank[0]) {
            reporters[kind](&(Report){plan, shadow, launch, &shadow->findings[kind], kernel}, err);
            return;
        }
}
