#include "runtime/check/watch/sightings.h"

#include "runtime/check/spots.h"
#include "runtime/check/warnings.h"
#include "runtime/check/watch/stage.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/twin/instructions.h"

enum { MOST_WARNINGS = 3 }; // For one launch.

static bool are_on_one_line(const Role *a, const Role *b) {
    return a && b && a->own_line && b->own_line && a->own_line->line == b->own_line->line &&
           g_strcmp0(a->own_line->file, b->own_line->file) == 0;
}

// An unrolled loop of volatile code is one slip, however many lines it has.
bool sightings_share_line(const GArray *others, const Sighting *sighting) {
    const Role *first = sighting->first.role;
    const Role *second = finding_is_race(sighting->kind) ? sighting->second.role : first;
    ARRAY_EACH (const Sighting, other, others) {
        const Role *others_second = finding_is_race(other->kind) ? other->second.role : NULL;
        if (finding_error(other->kind) == finding_error(sighting->kind) &&
            (other->kind == FINDING_WARP_RACE || are_on_one_line(first, other->first.role) ||
             are_on_one_line(first, others_second) || are_on_one_line(second, other->first.role) ||
             are_on_one_line(second, others_second)))
            return true;
    }
    return false;
}

// Names

static Spot spot_in_shared(const SightingContext *context, uint64_t offset,
                           const CheckedAccess *access) {
    const size_t *offsets = context->program->frames.offsets;
    const PtxVariable *holder =
        access->variable ? access->variable
                         : stage_find_shared(context->source->facts, context->program, offset);
    return holder ? spots_in_variable(holder, context->launch->shared_bytes,
                                      (int64_t)(offset - offsets[holder->index]), access->type,
                                      access->bytes)
                  : (Spot){SPOT_UNNAMED, .address = offset};
}

static Spot spot_in_global(const SightingContext *context, uint64_t address,
                           const CheckedAccess *access) {
    const GPtrArray *variables = context->source->facts->variables;
    const Allocation *array = memory_find(address);
    if (array)
        return spots_in_allocation(array, (int64_t)(address - array->address), access->type,
                                   access->bytes);
    for (guint i = 0; i < variables->len; i++) {
        const PtxVariable *variable = variables->pdata[i];
        uint64_t offset = address - context->source->addresses[variable->index];
        if (variable->space == PTX_GLOBAL && offset < variable->bytes)
            return spots_in_variable(variable, 0, (int64_t)offset, access->type, access->bytes);
    }
    return (Spot){SPOT_UNNAMED, .address = address};
}

static Party party_of(const SightingContext *context, Actor actor) {
    CheckedAccess none = {.instruction = actor.role->instruction};
    return spots_party(context->source->facts->program.places,
                       actor.role->site ? &actor.role->site->access : &none, context->launch,
                       actor.thread, actor.block);
}

// Remedies

static Remedy remedy_for_race(const SightingContext *context, const Sighting *race) {
    const Role *a = race->first.role, *b = race->second.role;
    const Roles *roles = context->source->roles;
    bool is_in_block = race->first.block == race->second.block;
    dim3 grid = context->launch->grid;
    if (a->is_atomic && b->is_atomic)
        return REMEDY_WIDER_SCOPE;
    if (roles->polls && !race->is_shared && !(a->is_atomic || b->is_atomic))
        return REMEDY_FENCE;
    const Role *store = b->kind == ROLE_WRITE ? b : a;
    bool is_one_element = roles_spell_one_element(a, b);
    if (is_one_element && store->ignores_block && !is_in_block && !race->is_shared)
        return REMEDY_BLOCK_INDEX;
    if (is_one_element && (store->modifies || store->marks))
        return store->accumulates ? REMEDY_ATOMIC_ADD : REMEDY_OTHER_ATOMIC;
    if (!race->is_shared && MIN(a->kind, b->kind) == ROLE_WRITE &&
        MAX(a->kind, b->kind) == ROLE_UPDATE)
        return REMEDY_CLEAR_EARLIER;
    if (a->kind == ROLE_WRITE && b->kind == ROLE_WRITE)
        return REMEDY_OWN_ELEMENT;
    if (!is_in_block && race->is_shared)
        return REMEDY_CLUSTER_BARRIER;
    if (!is_in_block && roles->uses_atomic_results && !(a->is_atomic && a->is_used) &&
        !(b->is_atomic && b->is_used))
        return REMEDY_FENCE;
    if (race->is_shared || grid.x * grid.y * grid.z == 1)
        return REMEDY_BARRIER;
    return !is_in_block || a->is_atomic || b->is_atomic ? REMEDY_SECOND_LAUNCH
                                                        : REMEDY_SECOND_ARRAY;
}

// A size in elements, or that of a pointer, leaves all but a telling first part unwritten.
static Remedy remedy_for_read(const Sighting *read, const NamedArray *named) {
    const Allocation *array = read->is_shared ? NULL : memory_find(read->address);
    g_autoptr(GArray) gaps = written_list_gaps(array, (Stretch){0, UINT64_MAX});
    if (!array || !gaps)
        return REMEDY_FILL_SHARED;
    Stretch gap = g_array_index(gaps, Stretch, 0);
    uint64_t written = gap.begin - array->address;
    if (gap.end != array->address + array->size)
        return REMEDY_FILL_REST;
    if (written * named->element_bytes == named->bytes)
        return REMEDY_SIZE_IN_BYTES;
    return written == sizeof(void *) ? REMEDY_SIZE_OF_ARRAY
           : written                 ? REMEDY_FILL_REST
                                     : REMEDY_FILL;
}

// Reports

static Spot spot_of(const SightingContext *context, const Sighting *sighting, Actor actor) {
    return (sighting->is_shared ? spot_in_shared : spot_in_global)(context, sighting->address,
                                                                   &actor.role->site->access);
}

static Finding describe(const SightingContext *context, const Sighting *sighting) {
    Finding finding = {sighting->kind, .first = party_of(context, sighting->first),
                       .text = sighting->first.role->instruction->opcode,
                       .operands = {sighting->operands, sighting->operand_count}};
    if (sighting->kind == FINDING_UNWRITTEN) {
        finding.spot = spot_of(context, sighting, sighting->first);
        finding.remedy = remedy_for_read(sighting, &finding.spot.array);
    }
    if (!sighting->second.role)
        return finding;
    finding.second = party_of(context, sighting->second);
    if (finding_is_race(sighting->kind) || sighting->kind == FINDING_NAN)
        finding.spot = spot_of(context, sighting,
                               sighting->kind == FINDING_NAN ? sighting->second : sighting->first);
    if (sighting->kind == FINDING_RACE)
        finding.remedy = remedy_for_race(context, sighting);
    return finding;
}

void sightings_report(const GArray *sightings, const SightingContext *context, Error *err) {
    const TwinProgram *program = &context->source->facts->program;
    for (guint i = 0; i < MIN(sightings->len, MOST_WARNINGS) && !err->kind; i++) {
        Finding finding = describe(context, &g_array_index(sightings, Sighting, i));
        bool is_warning = !context->source->is_full || !finding_error(finding.kind) ||
                          finding.kind == FINDING_TEST_RACE;
        if (is_warning && !warnings_claim(finding_error(finding.kind), 0, finding.first.place))
            continue;
        g_autofree char *place =
            context->source->source->is_initialiser ? NULL : running_describe(context->site);
        FindingReport report = {
            program->entry->name, place, program->places, {&finding, 1}, .is_warning = is_warning};
        if (is_warning)
            spots_warn(&report);
        else
            spots_report(&report, err);
    }
}
