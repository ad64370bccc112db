#include "runtime/check/spots.h"

#include <string.h>

#include "runtime/base/uplink.h"
#include "runtime/base/variables.h"
#include "runtime/check/reachable.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/text.h"
#include "runtime/shared/twin/instructions.h"

// An address this near to an allocation is an overrun of it, whatever else lies there.
enum { NEAR_BYTES = 4096 };
// Null plus any 32-bit index of an element of up to 16 bytes.
#define NULL_REACH (INT64_C(1) << 36)

// Arrays

// Integer instructions rarely tell a sign, and compilers copy floats with them too.
static const char *const element_types[PTX_TYPE_COUNT] = {
    [PTX_F32] = "float", [PTX_F64] = "double"};

// Rows are padded to `pitch` bytes, unless that is 0.
static void set_element(NamedArray *array, const char *type, uint64_t bytes, uint64_t pitch) {
    g_strlcpy(array->type, type ? type : "", sizeof array->type);
    array->element_bytes = MAX(bytes, 1);
    bool has_rows = pitch && pitch % array->element_bytes == 0;
    array->rank = 1 + has_rows;
    array->shape[0] = array->bytes / (has_rows ? pitch : array->element_bytes);
    array->shape[1] = pitch / array->element_bytes;
}

static void guess_element(NamedArray *array, PtxType type, size_t bytes, uint64_t pitch) {
    set_element(array, element_types[type], type ? ptx_type_bytes(type) : MIN(bytes, 4), pitch);
}

static void take_layout(NamedArray *array, const ArrayLayout *layout) {
    set_element(array, layout->type, layout->element_size, 0);
    array->rank = layout->rank;
    array->column_major = layout->column_major;
    memcpy(array->shape, layout->shape, sizeof array->shape);
}

Spot spots_in_allocation(const Allocation *allocation, int64_t offset, PtxType type, size_t bytes) {
    NamedArray array = {.qualifier = "", .bytes = allocation->size};
    const char *name = allocation_name(allocation);
    g_autofree char *label = allocation_label(allocation);
    g_strlcpy(array.name, name ? name : "", sizeof array.name);
    g_strlcpy(array.label, label, sizeof array.label);
    Element element = name ? variables_find(name).element : (Element){0};
    if (allocation->layout.rank && !allocation->pitch)
        take_layout(&array, &allocation->layout);
    else if (allocation->kind != ALLOCATION_VARIABLE && element.size > 0)
        set_element(&array, element.type, element.size, allocation->pitch);
    else
        guess_element(&array, type, bytes, allocation->pitch);
    if (allocation->kind == ALLOCATION_VARIABLE)
        array.qualifier = "__device__ ";
    array.is_declared = allocation_is_variable(allocation) && array.bytes == array.element_bytes;
    return (Spot){SPOT_ELEMENT, array, offset, .bytes = bytes};
}

// "tile" for the symbol of k(int*)::tile.
static char *source_name(const char *symbol) {
    g_autofree char *full = text_demangle(symbol);
    const char *last = g_strrstr(full, "::");
    return g_strdup(last ? last + 2 : full);
}

Spot spots_in_variable(const PtxVariable *variable, size_t dynamic_bytes, int64_t offset,
                       PtxType type, size_t bytes) {
    static const char *const qualifiers[] = {[PTX_GLOBAL] = "__device__ ",
                                             [PTX_SHARED] = "__shared__ ",
                                             [PTX_CONST] = "__constant__ ",
                                             [PTX_LOCAL] = "local ",
                                             [PTX_PARAM] = ""};
    bool is_dynamic = variable->space == PTX_SHARED && !variable->bytes;
    NamedArray array = {.qualifier =
                            is_dynamic ? "extern __shared__ " : qualifiers[variable->space],
                        .bytes = is_dynamic ? dynamic_bytes : variable->bytes,
                        .is_declared = true};
    g_autofree char *name = source_name(variable->name);
    if (variable->space != PTX_LOCAL)
        g_strlcpy(array.name, name, sizeof array.name);
    g_strlcpy(array.label, *array.name ? array.name : "a local array", sizeof array.label);
    guess_element(&array, type, bytes, 0);
    return (Spot){SPOT_ELEMENT, array, offset, .bytes = bytes};
}

Spot spots_at_end(const Allocation *allocation, double end, size_t bytes) {
    Spot spot = spots_in_allocation(allocation, (int64_t)MIN(end, 0x1p62) - (int64_t)bytes,
                                    PTX_NO_TYPE, bytes);
    if (!*spot.array.type)
        set_element(&spot.array, NULL, bytes, allocation->pitch);
    spot.kind = SPOT_OUTSIDE_OR_MISALIGNED;
    return spot;
}

// Global memory

static uint64_t distance(const Allocation *allocation, uint64_t address) {
    uint64_t end = allocation->address + allocation->size;
    if ((int64_t)(address - allocation->address) < 0)
        return allocation->address - address;
    return address < end ? 0 : address - end;
}

static const Allocation *nearest_argument(const GlobalAccess *access) {
    const Allocation *nearest = NULL;
    for (guint i = 0; access->arguments && i < access->arguments->len; i++) {
        const Allocation *argument = access->arguments->pdata[i];
        if (!nearest || distance(argument, access->address) < distance(nearest, access->address))
            nearest = argument;
    }
    return nearest;
}

static Spot describe_against(const GlobalAccess *access, const Allocation *allocation) {
    Spot spot = spots_in_allocation(allocation, (int64_t)(access->address - allocation->address),
                                    access->type, access->bytes);
    spot.kind = allocation->state != ALLOCATION_LIVE ? SPOT_FREED
                : reachable_allocation(allocation)   ? SPOT_OUTSIDE_OR_MISALIGNED
                                                     : SPOT_OTHER_DEVICE;
    spot.alignment = access->alignment;
    spot.freed_at = allocation->freed_where;
    spot.device = allocation->device;
    spot.from_device = device_if_open()->current();
    return spot;
}

// The allocation that the address is in, or plainly belongs with; or NULL.
static const Allocation *find_owner(uint64_t address) {
    const Allocation *owner = memory_find(address), *near = memory_nearest(address);
    if (owner || (owner = memory_find_freed(address)))
        return owner;
    uint64_t reach = slots_contain(address) ? UINT64_C(1) << SLOT_SHIFT : NEAR_BYTES;
    return near && distance(near, address) < reach ? near : NULL;
}

static Spot spot_on_host(const GlobalAccess *access) {
    Spot spot = {SPOT_HOST, .address = access->address};
    const char *name = variables_holding(access->address).name;
    g_strlcpy(spot.array.name, name ? name : "", sizeof spot.array.name);
    return spot;
}

Spot spots_in_global(const GlobalAccess *access) {
    uint64_t address = access->address;
    const Allocation *meant = access->is_sure ? access->arguments->pdata[0] : NULL;
    // Outside the slots, what lies at the address may be the next allocation.
    const Allocation *owner = meant && !slots_contain(meant->address) ? meant : find_owner(address);
    if (owner && owner->kind != ALLOCATION_INTERNAL)
        return describe_against(access, owner);
    if (!slots_contain(address) && reachable_is_host(address))
        return spot_on_host(access);
    if ((int64_t)address > -NULL_REACH && (int64_t)address < NULL_REACH)
        return (Spot){SPOT_NULL, .address = address};
    const Allocation *suspect = nearest_argument(access);
    if (!suspect && slots_contain(address))
        suspect = memory_nearest(address);
    if (suspect && suspect->kind != ALLOCATION_INTERNAL &&
        distance(suspect, address) < WIDE_SLOTS_BYTES)
        return describe_against(access, suspect);
    return (Spot){SPOT_WILD, .address = address, .alignment = access->alignment};
}

// Reports

static void set_index(uint64_t *index, dim3 size, uint64_t number) {
    index[0] = number % size.x;
    index[1] = number / size.x % size.y;
    index[2] = number / size.x / size.y;
}

Party spots_party(const json_t *places, const CheckedAccess *access, const DeviceLaunch *launch,
                  uint64_t thread, uint64_t block) {
    static const Deed deeds[] = {
        [CHECK_READ] = DEED_READS, [CHECK_WRITE] = DEED_WRITES, [CHECK_ATOMIC] = DEED_UPDATES};
    Party party = {.deed = deeds[access->kind]};
    g_autofree char *place = own_line_describe(places, access->instruction->location);
    g_strlcpy(party.place, place ? place : "", sizeof party.place);
    set_index(party.thread, launch->block, thread);
    set_index(party.block, launch->grid, block);
    return party;
}

bool spots_report(const FindingReport *report, Error *err) {
    return uplink_ask(&(Ask){ASK_REPORT, .report = *report}, NULL, err);
}

bool spots_report_unchecked(const char *who, Spot spot, Error *err) {
    Finding finding = {FINDING_UNCHECKED_ACCESS, spot, .text = who};
    return spots_report(&(FindingReport){.findings = {&finding, 1}}, err);
}

void spots_warn(const FindingReport *report) {
    uplink_try(&(Ask){ASK_REPORT, .report = *report}, NULL);
}
