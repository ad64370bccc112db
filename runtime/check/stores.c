#include "runtime/check/stores.h"

#include "runtime/memory/memory.h"

GArray *stores_list_bounds(const KernelFacts *facts, const Targets *targets, const Bounds *hulls) {
    GArray *stretches = g_array_new(false, false, sizeof(Stretch));
    for (unsigned i = 0; i < targets->count; i++) {
        const Allocation *array = targets->arrays[i];
        if (!array || !(facts->written >> i & 1))
            continue;
        Stretch stretch = hulls && !g_array_index(facts->sources, Source, i).is_map
                              ? (Stretch){hulls[i].begin, hulls[i].end}
                              : (Stretch){array->address, array->address + array->size};
        g_array_append_val(stretches, stretch);
    }
    return stretches;
}

GArray *stores_note(const GArray *stretches) {
    GArray *visible = NULL;
    ARRAY_EACH (const Stretch, stretch, stretches) {
        const Allocation *array = memory_find(stretch->begin);
        written_note(array, *stretch);
        if (!array || !allocation_is_host_visible(array))
            continue;
        visible = visible ? visible : g_array_new(false, false, sizeof *stretch);
        g_array_append_vals(visible, stretch, 1);
    }
    return visible;
}
