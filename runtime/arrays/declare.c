#include "runtime/arrays/declare.h"

#include <stdatomic.h>
#include <string.h>

#include "runtime/api/api.h"
#include "runtime/api/launches.h"
#include "runtime/arrays/access.h"
#include "runtime/arrays/scalars.h"
#include "runtime/arrays/shape.h"
#include "runtime/arrays/view.h"
#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/base/variables.h"
#include "runtime/device/device.h"
#include "runtime/include/host/icuda/fill.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

enum { FILL_THREADS = 256, FILL_MAX_BLOCKS = 1 << 16 };

// An array gets its layout last, so one that has none is unfinished. An earlier worker may have
// left such a one, hence the count starts at 1.
static atomic_int unfinished = 1;

typedef struct {
    const Device *device;
    const char *name;
    ArrayLayout layout;
    uint64_t address, bytes;
} Draft;

void declare_release_unfinished(void) {
    if (atomic_exchange(&unfinished, 0) == 0)
        return;
    g_autoptr(GPtrArray) live = memory_list();
    for (unsigned i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        Error ignored = {0}; // A device that cannot free is about to lose its worker.
        if (allocation->kind == ALLOCATION_ARRAY && allocation->layout.rank == 0)
            memory_free(allocation->address, 0, &ignored);
        error_clear(&ignored);
    }
}

static bool draft_begin(Draft *draft, const IcudaArray *array, const size_t *listed, Site site,
                        Error *err) {
    if (!shape_resolve(array, listed, &draft->layout, err) || !(draft->device = device_get(err)))
        return false;
    draft->name = array->name;
    draft->bytes = shape_count(&draft->layout) * draft->layout.element_size;
    MemoryRequest request = {
        .kind = ALLOCATION_ARRAY, .size = draft->bytes, .site = site, .name = array->name};
    if (memory_allocate(&request, &draft->address, err) != cudaSuccess)
        return false;
    unfinished++;
    return true;
}

// `filled` says whether the work that fills the array was queued. If not, or if that work fails, it
// frees the memory and fails the cell.
static void *draft_finish(Draft *draft, bool filled, Error *err) {
    bool ok = filled && access_wait(draft->device->current(), err) && running_may_continue(err);
    if (!ok && draft->address)
        error_add_line(err, "This was while %%array %s was being filled.", draft->name);
    Error ignored = {0};
    if (ok)
        memory_set_layout(draft->address, &draft->layout);
    else if (draft->address)
        memory_free(draft->address, 0, &ignored);
    error_clear(&ignored);
    if (draft->address)
        unfinished--;
    if (!ok)
        running_fail(err);
    return ok ? (void *)(uintptr_t)draft->address : NULL;
}

static View draft_view(const Draft *draft, uint64_t base, uint64_t element_size) {
    const ArrayLayout *layout = &draft->layout;
    return view_dense(base, (Element){.size = element_size}, layout->rank, layout->shape,
                      layout->column_major);
}

static bool fill_with_zeros(const Draft *draft, Error *err) {
    void *data = (void *)(uintptr_t)draft->address;
    return draft->bytes == 0 ||
           access_check(draft->device->fill(data, 0, draft->bytes, NULL), "clearing an array", err);
}

static bool fill_from_list(const Draft *draft, const char *values, Error *err) {
    if (draft->bytes == 0)
        return true;
    uint64_t size = draft->layout.element_size;
    g_autofree char *ordered = g_malloc(draft->bytes);
    View offsets = draft_view(draft, 0, size);
    for (uint64_t position = 0; position < draft->bytes / size; position++)
        memcpy(ordered + view_address(&offsets, position), values + position * size, size);

    cudaError_t status = device_copy_now((void *)draft->address, ordered, draft->bytes, NULL);
    return access_check(status, "copying a list to the device", err);
}

static bool fill_by_kernel(const Draft *draft, IcudaFiller *fill, void *context, Error *err) {
    if (draft->bytes == 0)
        return true;
    View positions = draft_view(draft, 0, 1);
    IcudaFillShape shape = {.count = (long)view_count(&positions)};
    for (int axis = 0; axis < positions.rank; axis++)
        shape.extents[axis] = (long)positions.extents[axis];
    // A core is quickest when it goes straight through memory, with no stride.
    unsigned most_blocks = draft->device->interprets_ptx ? INT32_MAX : FILL_MAX_BLOCKS;
    unsigned blocks = (unsigned)MIN(divide_up(shape.count, FILL_THREADS), most_blocks);

    uint64_t mark = api_error_mark();
    __cudaPushCallConfiguration((dim3){blocks, 1, 1}, (dim3){FILL_THREADS, 1, 1}, 0,
                                cudaStreamLegacy);
    fill(context, (void *)(uintptr_t)draft->address, &shape);
    return api_take_error(mark, err);
}

void *icuda_array_zeros(const IcudaArray *array) {
    Draft draft = {0};
    Error err = {0};
    bool filled =
        draft_begin(&draft, array, NULL, SITE_OF_CALLER(), &err) && fill_with_zeros(&draft, &err);
    return draft_finish(&draft, filled, &err);
}

void *icuda_array_listed(const IcudaArray *array, const void *values, size_t count) {
    Draft draft = {0};
    Error err = {0};
    bool filled = draft_begin(&draft, array, &count, SITE_OF_CALLER(), &err) &&
                  fill_from_list(&draft, values, &err);
    return draft_finish(&draft, filled, &err);
}

void icuda_array_fit_entry(IcudaElement element, long double value, void *entry) {
    if (scalar_store(element.scalar, value, entry))
        return;
    g_autoptr(GString) number = g_string_new(NULL);
    scalar_append_as_written(number, value);
    g_autofree char *type = variables_spell_type(element.type_name, false);
    Error err = {0};
    error_set(&err, ERROR_USAGE, "%%array: %s in its list does not fit %s", number->str, type);
    running_fail(&err);
}

void *icuda_array_filled(const IcudaArray *array, IcudaFiller *fill, void *context) {
    Draft draft = {0};
    Error err = {0};
    // The expression may read arrays that other streams are still writing.
    bool filled = draft_begin(&draft, array, NULL, SITE_OF_CALLER(), &err) &&
                  access_wait(draft.device->current(), &err) &&
                  fill_by_kernel(&draft, fill, context, &err);
    return draft_finish(&draft, filled, &err);
}

void icuda_array_retire(const void *old, const void *fresh) {
    const Allocation *allocation = memory_find((uintptr_t)old);
    const Allocation *successor = memory_find((uintptr_t)fresh);
    if (!allocation || !successor || allocation->kind != ALLOCATION_ARRAY ||
        allocation->address != (uintptr_t)old)
        return;
    // After `x = y`, what x held is still y's.
    if (!g_str_equal(allocation->name, successor->name) &&
        variables_pointing_at(allocation->address).name)
        return;
    Error err = {0};
    if (memory_disown(allocation, SITE_OF_CALLER(), &err) != cudaSuccess)
        running_fail(&err);
}

// The kernel process keeps the seed and counts the random arrays, so both outlive a worker.

void icuda_random_key(unsigned long long *seed, unsigned *array) {
    Error err = {0};
    g_auto(Answer) answer = {0};
    if (!uplink_ask(&(Ask){.kind = ASK_RANDOM_KEY}, &answer, &err))
        running_fail(&err);
    *seed = answer.random_key.seed;
    *array = answer.random_key.array;
}
