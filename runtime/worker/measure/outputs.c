#include "runtime/worker/measure/outputs.h"

#include <inttypes.h>

#include "runtime/arrays/access.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"

typedef struct {
    View view; // Of the copy, which starts at its base.
    uint64_t bytes;
    char *type;
} Kept;

static void free_kept(void *data) {
    Kept *kept = data;
    memory_free_quietly(kept->view.base);
    g_free(kept->type);
    g_free(kept);
}

static GHashTable *answers(void) {
    static GHashTable *by_key;
    if (!by_key)
        by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_kept);
    return by_key;
}

View outputs_view(const Output *output) {
    Element element = output->allocation->layout.type[0] ? (Element){0} : output->element;
    return view_of_allocation(output->allocation, output->allocation->address, element);
}

bool outputs_keep(const Output *output, Error *err) {
    const Allocation *allocation = output->allocation;
    MemoryRequest request = {.kind = ALLOCATION_INTERNAL, .size = allocation->size};
    uint64_t copy = 0;
    if (memory_allocate(&request, &copy, err) != cudaSuccess)
        return false;
    Kept *kept = g_new(Kept, 1);
    *kept = (Kept){outputs_view(output), allocation->size, NULL};
    kept->view.base = copy;
    kept->view.element.type = kept->type = g_strdup(kept->view.element.type);
    g_hash_table_insert(answers(), g_strdup(output->key), kept);

    return access_check(
        device_copy_now((void *)copy, (void *)allocation->address, kept->bytes, NULL),
        "keeping the first variant's answer", err);
}

// An array that nothing wrote may hold NaNs, which would not pass as numbers.
static bool compare_bits(uint64_t address, const Kept *kept, bool *are_same, Error *err) {
    Element word = kept->bytes % sizeof(uint32_t)
                       ? (Element){"unsigned char", 1, ICUDA_U8, 1, NULL}
                       : (Element){"unsigned int", sizeof(uint32_t), ICUDA_U32, 1, NULL};
    uint64_t count = kept->bytes / word.size;
    View ours = view_dense(address, word, 1, &count, false);
    View theirs = view_dense(kept->view.base, word, 1, &count, false);
    g_auto(Comparison) comparison = {0};
    bool ok = comparison_run(&ours, &theirs, (Tolerance){0, 0}, &comparison, err);
    *are_same = comparison.differing == 0;
    return ok;
}

bool outputs_check(const Output *output, Tolerance tolerance, Error *err) {
    const Kept *kept = g_hash_table_lookup(answers(), output->key);
    View view = outputs_view(output);
    if (!kept || !view_has_shape_of(&view, &kept->view))
        return true;
    bool are_same = false;
    if (output->allocation->size == kept->bytes && g_str_equal(view.element.type, kept->type) &&
        !compare_bits(view.base, kept, &are_same, err))
        return false;
    if (are_same)
        return true;
    g_auto(Comparison) comparison = {0};
    if (!comparison_run(&view, &kept->view, tolerance, &comparison, err))
        return false;
    return comparison.differing == 0 ||
           error_set(err, ERROR_MISMATCH,
                     "%s differs in %" PRIu64 " of %" PRIu64 " elements, by up to %g", output->name,
                     comparison.differing, comparison.count, comparison.worst_error);
}

void outputs_forget(void) {
    g_hash_table_remove_all(answers());
}
