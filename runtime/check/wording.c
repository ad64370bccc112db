#include "runtime/check/wording.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/variables.h"
#include "runtime/check/reachable.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/memory/slots.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

// An address this near to an allocation is an overrun of it, whatever else lies there.
enum { NEAR_BYTES = 4096 };
// Null plus any 32-bit index of an element of up to 16 bytes.
#define NULL_REACH (INT64_C(1) << 36)

// Arrays

// Integer instructions rarely tell a sign, and compilers copy floats with them too.
static const char *const element_types[PTX_TYPE_COUNT] = {
    [PTX_F32] = "float", [PTX_F64] = "double"};

static void set_flat_shape(NamedArray *array) {
    array->rank = 1;
    array->shape[0] = array->bytes / array->element_bytes;
    if (!array->pitch || array->pitch % array->element_bytes)
        return;
    array->rank = 2;
    array->shape[0] = array->bytes / array->pitch;
    array->shape[1] = array->pitch / array->element_bytes;
}

static void set_element(NamedArray *array, const char *type, uint64_t bytes) {
    g_strlcpy(array->type, type ? type : "", sizeof array->type);
    array->element_bytes = MAX(bytes, 1);
    set_flat_shape(array);
}

static void guess_element(NamedArray *array, PtxType type, size_t bytes) {
    set_element(array, element_types[type], type ? ptx_type_bytes(type) : MIN(bytes, 4));
}

static void take_layout(NamedArray *array, const ArrayLayout *layout) {
    set_element(array, layout->type, layout->element_size);
    array->rank = layout->rank;
    array->column_major = layout->column_major;
    memcpy(array->shape, layout->shape, sizeof array->shape);
}

NamedArray wording_allocation(const Allocation *allocation, PtxType type, size_t bytes) {
    NamedArray array = {.qualifier = "", .bytes = allocation->size, .pitch = allocation->pitch};
    const char *name = allocation_name(allocation);
    g_autofree char *label = allocation_label(allocation);
    g_strlcpy(array.name, name ? name : "", sizeof array.name);
    g_strlcpy(array.label, label, sizeof array.label);
    const json_t *element = name ? json_object_get(variables_find(name), "element") : NULL;
    if (allocation->layout.rank && !allocation->pitch)
        take_layout(&array, &allocation->layout);
    else if (allocation->kind != ALLOCATION_VARIABLE && json_get_int(element, "size") > 0)
        set_element(&array, json_get_string(element, "type"),
                    (uint64_t)json_get_int(element, "size"));
    else
        guess_element(&array, type, bytes);
    if (allocation->kind == ALLOCATION_VARIABLE)
        array.qualifier = "__device__ ";
    return array;
}

// "tile" for the symbol of k(int*)::tile.
static char *source_name(const char *symbol) {
    g_autofree char *full = text_demangle(symbol);
    const char *last = g_strrstr(full, "::");
    return g_strdup(last ? last + 2 : full);
}

NamedArray wording_variable(const PtxVariable *variable, size_t dynamic_bytes, PtxType type,
                            size_t bytes) {
    static const char *const qualifiers[] = {[PTX_GLOBAL] = "__device__ ",
                                             [PTX_SHARED] = "__shared__ ",
                                             [PTX_CONST] = "__constant__ ",
                                             [PTX_LOCAL] = "local ",
                                             [PTX_PARAM] = ""};
    bool is_dynamic = variable->space == PTX_SHARED && !variable->bytes;
    NamedArray array = {.qualifier =
                            is_dynamic ? "extern __shared__ " : qualifiers[variable->space],
                        .bytes = is_dynamic ? dynamic_bytes : variable->bytes};
    g_autofree char *name = source_name(variable->name);
    if (variable->space != PTX_LOCAL)
        g_strlcpy(array.name, name, sizeof array.name);
    g_strlcpy(array.label, *array.name ? array.name : "a local array", sizeof array.label);
    guess_element(&array, type, bytes);
    return array;
}

static int64_t divide_down(int64_t value, uint64_t divisor) {
    return value / (int64_t)divisor - (value % (int64_t)divisor < 0);
}

// Only the slowest axis is let out of its range.
static void append_indices(GString *text, const NamedArray *array, int64_t element) {
    int64_t indices[ALLOCATION_MAX_RANK] = {0};
    for (int step = 0; step < array->rank; step++) {
        int axis = array->column_major ? step : array->rank - 1 - step;
        uint64_t extent = MAX(array->shape[axis], 1);
        int64_t rest = step + 1 < array->rank ? divide_down(element, extent) : 0;
        indices[axis] = (int64_t)((uint64_t)element - (uint64_t)rest * extent);
        element = rest;
    }
    for (int axis = 0; axis < array->rank; axis++)
        g_string_append_printf(text, "[%" PRId64 "]", indices[axis]);
}

char *wording_element(const NamedArray *array, int64_t offset) {
    int64_t element = divide_down(offset, array->element_bytes);
    if (!*array->name)
        return g_strdup_printf("element %" PRId64 " of %s", element, array->label);
    GString *text = g_string_new(array->name);
    append_indices(text, array, element);
    return g_string_free(text, false);
}

static void append_declaration(GString *text, const NamedArray *array) {
    if (!*array->name) {
        uint64_t count = array->bytes / array->element_bytes;
        g_string_append_printf(text, "its %" PRIu64 " element%s", count, text_plural(count));
        return;
    }
    g_string_append_printf(text, "%s%s%s%s", array->qualifier, array->type, *array->type ? " " : "",
                           array->name);
    for (int axis = 0; axis < array->rank; axis++)
        g_string_append_printf(text, "[%" PRIu64 "]", array->shape[axis]);
}

static void append_hints(GString *text, const NamedArray *array, int64_t element) {
    enum { PLAUSIBLE_STEP_BACK = 1 << 20 };
    const char *name = *array->name ? array->name : "element ";
    if (element <= UINT32_MAX && element > UINT32_MAX - PLAUSIBLE_STEP_BACK)
        g_string_append_printf(text, " (%s[%d], with an unsigned index)", name, (int32_t)element);
    else if (array->rank > 1 && *array->name)
        g_string_append_printf(text, " (%s[%" PRId64 "] as a flat index)", name, element);
}

char *wording_overrun(const NamedArray *array, int64_t offset, uint64_t bytes) {
    int64_t count = (int64_t)(array->bytes / array->element_bytes);
    int64_t element = divide_down(offset, array->element_bytes);
    // A wide access that starts inside is blamed for the first element that is not.
    bool straddles = element >= 0 && element < count;
    int64_t blamed = straddles ? count : element;
    uint64_t beyond = blamed < 0 ? -(uint64_t)blamed : (uint64_t)(blamed - count) + 1;
    g_autofree char *name = wording_element(array, straddles ? (int64_t)array->bytes : offset);
    GString *text = g_string_new(name);
    g_string_append_printf(text, ", %" PRIu64 " element%s %s of ", beyond, text_plural(beyond),
                           blamed < 0 ? "before the start" : "past the end");
    append_declaration(text, array);
    append_hints(text, array, blamed);
    if (straddles) {
        g_autofree char *start = wording_element(array, offset);
        g_string_append_printf(text, ", in an access of %" PRIu64 " bytes from %s", bytes, start);
    }
    return g_string_free(text, false);
}

char *wording_last_element(const Allocation *allocation, double end, size_t bytes) {
    NamedArray array = wording_allocation(allocation, PTX_NO_TYPE, bytes);
    if (!*array.type)
        set_element(&array, NULL, bytes);
    return wording_overrun(&array, (int64_t)MIN(end, 0x1p62) - (int64_t)bytes, bytes);
}

char *wording_within(const NamedArray *array, int64_t offset, uint64_t bytes, uint64_t alignment) {
    if (offset < 0 || (uint64_t)offset + bytes > array->bytes)
        return wording_overrun(array, offset, bytes);
    g_autofree char *element = wording_element(array, offset);
    return g_strdup_printf("%s, which is misaligned: it is at byte %" PRId64
                           ", and this access needs an address that is a multiple of %" PRIu64,
                           element, offset, alignment);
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

static char *describe_against(const GlobalAccess *access, const Allocation *allocation) {
    NamedArray array = wording_allocation(allocation, access->type, access->bytes);
    int64_t offset = (int64_t)(access->address - allocation->address);
    if (allocation->state == ALLOCATION_LIVE && reachable_allocation(allocation))
        return wording_within(&array, offset, access->bytes, access->alignment);
    g_autofree char *element = wording_element(&array, offset);
    if (allocation->state != ALLOCATION_LIVE)
        return g_strdup_printf("%s, which was freed%s%s", element,
                               *allocation->freed_where ? " at " : "", allocation->freed_where);
    return g_strdup_printf("%s, which is on device %d, from device %d without peer access", element,
                           allocation->device, device_if_open()->current());
}

// The allocation that the address is in, or plainly belongs with; or NULL.
static const Allocation *find_owner(uint64_t address) {
    const Allocation *owner = memory_find(address), *near = memory_nearest(address);
    if (owner || (owner = memory_find_freed(address)))
        return owner;
    uint64_t reach = slots_contain(address) ? UINT64_C(1) << SLOT_SHIFT : NEAR_BYTES;
    return near && distance(near, address) < reach ? near : NULL;
}

char *wording_global(const GlobalAccess *access) {
    uint64_t address = access->address;
    const Allocation *meant = access->is_sure ? access->arguments->pdata[0] : NULL;
    // Outside the slots, what lies at the address may be the next allocation.
    const Allocation *owner = meant && !slots_contain(meant->address) ? meant : find_owner(address);
    if (owner && owner->kind != ALLOCATION_INTERNAL)
        return describe_against(access, owner);
    if (!slots_contain(address) && reachable_is_host(address))
        return g_strdup_printf("host memory at 0x%" PRIx64 ", which a kernel can reach only if it "
                               "is pinned, managed or registered",
                               address);
    if ((int64_t)address > -NULL_REACH && (int64_t)address < NULL_REACH)
        return g_strdup_printf("through a null pointer, at byte %" PRId64, (int64_t)address);
    const Allocation *suspect = nearest_argument(access);
    if (!suspect && slots_contain(address))
        suspect = memory_nearest(address);
    if (suspect && suspect->kind != ALLOCATION_INTERNAL && distance(suspect, address) < SLOTS_BYTES)
        return describe_against(access, suspect);
    if (access->alignment > 1 && address % access->alignment)
        return g_strdup_printf("at 0x%" PRIx64 ", which is misaligned and in no array", address);
    return g_strdup_printf("at 0x%" PRIx64 ", which is in no array: the pointer is wild, or its "
                           "memory was freed",
                           address);
}

// Threads and kernels

char *wording_thread(uint3 thread, uint3 block) {
    return g_strdup_printf("thread (%u,%u,%u) of block (%u,%u,%u)", thread.x, thread.y, thread.z,
                           block.x, block.y, block.z);
}

static uint3 index_in(dim3 size, uint64_t number) {
    return (uint3){(unsigned)(number % size.x), (unsigned)(number / size.x % size.y),
                   (unsigned)(number / size.x / size.y)};
}

char *wording_thread_of(const DeviceLaunch *launch, uint64_t thread, uint64_t block) {
    return wording_thread(index_in(launch->block, thread), index_in(launch->grid, block));
}

char *wording_kernel(const char *symbol) {
    g_autofree char *name = text_kernel_name(symbol);
    return g_strdup(text_kernel_title(name));
}
