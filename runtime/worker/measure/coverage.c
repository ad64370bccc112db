#include "runtime/worker/measure/coverage.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/scalars.h"
#include "runtime/check/footprint.h"
#include "runtime/device/device.h"
#include "runtime/launch/module.h"

// Each makes a modest number in every floating-point format. They differ so that a copy from one
// array to another shows.
static const unsigned char fillers[] = {0x3f, 0x40, 0x3e, 0x41};
// Rounding alone does not move a number this far.
static const double clear_change = 0.05;

typedef struct {
    char *name;
    unsigned char filler;
    bool is_surely_written;
    uint64_t size, count, nans, written;
} Target;

static struct {
    GHashTable *targets; // By key.
    uint64_t began;
    bool has_given_up;
} probe;

static void free_target(void *target) {
    g_free(((Target *)target)->name);
    g_free(target);
}

void coverage_begin(void) {
    g_clear_pointer(&probe.targets, g_hash_table_unref);
    probe.targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_target);
    probe.began = footprint_now();
    probe.has_given_up = false;
}

// Any other value in an index, a flag or a lock might keep a kernel from ending. So such an array
// is filled only if no kernel reads it, or else with zeros, and only if the run left no trace
// there.
bool coverage_choose(const Output *output, bool has_changed, Error *err) {
    View view = outputs_view(output);
    Certainty write = footprint_was_written(output->allocation, probe.began);
    bool is_real = view.element.scalar != ICUDA_OPAQUE && !scalar_is_whole(view.element.scalar);
    bool is_read = !is_real && footprint_may_have_been_read(output->allocation, probe.began);
    bool is_surely_written = has_changed || write == CERTAINLY;
    if ((!is_surely_written && (write == CERTAINLY_NOT || !is_real)) || (is_read && has_changed))
        return true;
    g_auto(Comparison) itself = {0};
    if (is_real && !comparison_run(&view, &view, (Tolerance){0, 0}, &itself, err))
        return false;
    Target *target = g_new(Target, 1);
    *target = (Target){
        .name = g_strdup(output->name),
        .filler = is_read ? 0 : fillers[g_hash_table_size(probe.targets) % G_N_ELEMENTS(fillers)],
        .is_surely_written = is_surely_written,
        .size = output->allocation->size,
        .count = view_count(&view),
        .nans = itself.nans};
    g_hash_table_insert(probe.targets, g_strdup(output->key), target);
    return true;
}

// An array of the cell's own that has another size is the variant's scratch space.
static Target *target_of(const Output *output) {
    Target *target = g_hash_table_lookup(probe.targets, output->key);
    return target && target->size == output->allocation->size ? target : NULL;
}

bool coverage_fill(const Output *output, Error *err) {
    const Target *target = target_of(output);
    if (!target)
        return true;
    const Device *device = device_if_open();
    const Allocation *array = output->allocation;
    g_auto(DeviceVisit) visit =
        device_visit(allocation_is_host_visible(array) ? device->current() : array->device);
    cudaError_t status = visit.status;
    if (!status)
        status = device->fill((void *)(uintptr_t)array->address, target->filler, array->size, NULL);
    if (!status)
        status = device->stream_synchronize(NULL);
    module_note_write(array, true);
    return access_check(status, "filling an array", err);
}

static bool refuse_nans(const Target *target, Error *err) {
    return target->nans == 0 || target->nans < target->count ||
           error_set(err, ERROR_MISMATCH, "%s is all NaN", target->name);
}

bool coverage_judge(const Output *output, bool is_reference, Tolerance tolerance, Error *err) {
    Target *target = target_of(output);
    if (!target || (!is_reference && !target->written))
        return true;
    View view = outputs_view(output), filled = view;
    g_autofree char *element =
        memset(g_malloc(view.element.size), target->filler, view.element.size);
    filled.base = (uintptr_t)element;
    memset(filled.stride_bytes, 0, sizeof filled.stride_bytes);
    bool is_rounded = is_reference && view.element.scalar != ICUDA_OPAQUE &&
                      !scalar_is_whole(view.element.scalar);
    Tolerance unmoved = {is_rounded ? fmax(clear_change, tolerance.rtol) : 0,
                         is_rounded ? fmax(0, tolerance.atol) : 0};
    g_auto(Comparison) moved = {0};
    if (!comparison_run(&view, &filled, unmoved, &moved, err))
        return false;
    if (is_reference) {
        target->written = moved.differing;
        return !target->written || refuse_nans(target, err);
    }
    return moved.differing >= target->written ||
           error_set(err, ERROR_MISMATCH,
                     "it writes %" PRIu64 " elements of %s, and the reference writes %" PRIu64,
                     moved.differing, target->name, target->written);
}

bool coverage_give_up(Error *err) {
    probe.has_given_up = true;
    g_autoptr(GList) all = g_hash_table_get_values(probe.targets);
    for (const GList *each = all; each; each = each->next)
        if (((Target *)each->data)->is_surely_written && !refuse_nans(each->data, err))
            return false;
    return true;
}

bool coverage_has_outputs(void) {
    return !probe.has_given_up && g_hash_table_size(probe.targets) > 0;
}

char *coverage_describe(void) {
    GString *text = g_string_new(NULL);
    GHashTableIter each;
    const Target *target;
    g_hash_table_iter_init(&each, probe.targets);
    while (g_hash_table_iter_next(&each, NULL, (void **)&target))
        if (target->nans && target->written > target->count - target->nans)
            g_string_append_printf(text, " Its %s has NaN in %" PRIu64 " of %" PRIu64 " elements.",
                                   target->name, target->nans, target->count);
    if (probe.has_given_up)
        g_string_append(text,
                        " It fails on arrays that hold other values, so a variant that leaves "
                        "a right answer from an earlier run in place cannot be told.");
    return g_string_free(text, text->len == 0);
}
