#include "runtime/check/tensor_maps.h"

#include <inttypes.h>

#include "runtime/check/spots.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

enum { MAP_BYTES = 128, MOST_MAPS = 1 << 16 };

static struct {
    GMutex lock;
    GHashTable *maps; // From GBytes to a TensorMap.
} noted;

bool tensor_maps_check(const TensorShape *shape, Error *err) {
    const Allocation *allocation = memory_find(shape->address);
    if (!allocation)
        return true;
    double span = (double)shape->sizes[0] * shape->element_bytes;
    for (unsigned axis = 1; axis < shape->rank; axis++)
        span += (double)(shape->sizes[axis] - 1) * (double)shape->strides[axis - 1];
    double end = (double)(shape->address - allocation->address) + span;
    if (end <= (double)allocation->size)
        return true;
    g_autoptr(GString) sizes = g_string_new(NULL);
    for (unsigned axis = 0; axis < shape->rank; axis++)
        g_string_append_printf(sizes, "%s%" PRIu64, axis ? " x " : "", shape->sizes[axis]);
    g_autofree char *who = g_strdup_printf(
        "the globalDim (%s) and globalStrides of this tensor map reach", sizes->str);
    return spots_report_unchecked(who, spots_at_end(allocation, end, shape->element_bytes), err);
}

void tensor_maps_note(const void *bytes, const TensorShape *shape) {
    TensorMap map = {shape->address, (uint64_t)shape->element_bytes * shape->box[0]};
    for (unsigned axis = 1; axis < shape->rank; axis++)
        map.box_bytes *= divide_up(shape->box[axis], shape->steps[axis]);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&noted.lock);
    if (!noted.maps)
        noted.maps = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                           (GDestroyNotify)g_bytes_unref, g_free);
    if (g_hash_table_size(noted.maps) == MOST_MAPS)
        g_hash_table_remove_all(noted.maps);
    g_hash_table_insert(noted.maps, g_bytes_new(bytes, MAP_BYTES), g_memdup2(&map, sizeof map));
}

bool tensor_maps_find(const void *bytes, TensorMap *map) {
    g_autoptr(GBytes) key = g_bytes_new_static(bytes, MAP_BYTES);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&noted.lock);
    const TensorMap *found = noted.maps ? g_hash_table_lookup(noted.maps, key) : NULL;
    if (found)
        *map = *found;
    return found;
}
