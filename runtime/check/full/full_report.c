#include "runtime/check/full/full_report.h"

#include "runtime/check/spots.h"
#include "runtime/memory/memory.h"

static CheckedAccess access_of(const FullPlan *plan, const IcudaFinding *found, int party) {
    CheckedAccess accesses[CHECKED_ACCESSES_MAX] = {0};
    const PtxInstruction *instruction = plan->sites->pdata[found->sites[party]];
    checked_accesses_of(instruction, accesses);
    accesses[0].instruction = instruction;
    return accesses[0];
}

static Spot shared_element(const FullPlan *plan, const IcudaShadow *shadow,
                           const DeviceLaunch *launch, uint64_t place, CheckedAccess access) {
    const IcudaSharedArray *arrays = shadow->arrays;
    unsigned index = 0;
    while (index + 1 < shadow->array_count && place - arrays[index].offset >= arrays[index].bytes)
        index++;
    return spots_in_variable(plan->program->shared->pdata[index], launch->shared_bytes,
                             (int64_t)(place - arrays[index].offset), access.type, access.bytes);
}

void full_report(const FullPlan *plan, const IcudaShadow *shadow, const DeviceLaunch *launch,
                 Error *err) {
    int kind = 0;
    while (kind < ICUDA_FINDING_KINDS && !shadow->findings[kind].rank[0])
        kind++;
    if (kind == ICUDA_FINDING_KINDS)
        return;
    const IcudaFinding *found = &shadow->findings[kind];
    json_t *places = (json_t *)plan->program->places;
    CheckedAccess first = access_of(plan, found, 0);
    CheckedAccess second =
        kind == ICUDA_BARRIER_MISSED || kind == ICUDA_RACE ? access_of(plan, found, 1) : first;
    Finding finding = {
        .first = spots_party(places, &first, launch, found->threads[0], found->block),
        .second = spots_party(places, &second, launch, found->threads[1], found->block)};
    if (kind == ICUDA_BARRIER_MISSED) {
        finding.kind = g_str_has_prefix(second.instruction->opcode, "bar")
                           ? FINDING_BARRIER_ELSEWHERE
                           : FINDING_BARRIER_SKIPPED;
    } else if (kind == ICUDA_UNWRITTEN_GLOBAL) {
        const Allocation *array = memory_nearest(found->place);
        finding.kind = FINDING_UNWRITTEN_GLOBAL;
        finding.spot = spots_in_allocation(array, (int64_t)(found->place - array->address),
                                           first.type, first.bytes);
    } else {
        finding.kind = kind == ICUDA_RACE ? FINDING_RACE : FINDING_UNWRITTEN_SHARED;
        finding.spot = shared_element(plan, shadow, launch, found->place, first);
    }
    spots_report(&(FindingReport){plan->program->entry->name, NULL, places, {&finding, 1}, 0}, err);
}
