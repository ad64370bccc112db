#include "runtime/arrays/preview/animation.h"

#include <string.h>

#include "runtime/api/api.h"
#include "runtime/arrays/preview/preview.h"
#include "runtime/base/variables.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"

enum {
    SHORTEST_GAP_US = 100000,
    LONGEST_GAP_US = 1000000,
    GAP_PER_DRAWING = 5, // Drawing takes at most about a sixth of a loop's time.
};

typedef struct {
    uint64_t address, bytes;
    int ordinal;
} Copy;

typedef struct {
    char *id;
    int64_t next_us; // When it may next be drawn.
    bool is_held;    // `held` and `plot` are a frame that is yet to be drawn, and lies in `copy`.
    Operand held;
    const char *plot;
    Copy copy;
} Animation;

static GHashTable *animations; // Of this cell, by the place that draws them.

static void copy_release(Copy *copy) {
    Error ignored = {0}; // A lost device has been reported by whatever lost it.
    if (copy->ordinal == OPERAND_ON_HOST)
        g_free((void *)(uintptr_t)copy->address);
    else if (copy->address)
        memory_free(copy->address, 0, &ignored);
    error_clear(&ignored);
    *copy = (Copy){0};
}

static bool copy_reserve(Copy *copy, uint64_t bytes, int ordinal) {
    if (copy->address && copy->bytes >= bytes && copy->ordinal == ordinal)
        return true;
    copy_release(copy);
    *copy = (Copy){0, bytes, ordinal};
    Error ignored = {0};
    if (ordinal == OPERAND_ON_HOST)
        copy->address = (uintptr_t)g_try_malloc(bytes);
    else if (memory_allocate(&(MemoryRequest){ALLOCATION_INTERNAL, .size = bytes}, &copy->address,
                             &ignored))
        copy->address = 0;
    error_clear(&ignored);
    return copy->address != 0;
}

static bool copy_take(Copy *copy, uint64_t from, uint64_t bytes, int ordinal) {
    if (ordinal == OPERAND_ON_HOST)
        return copy_reserve(copy, bytes, ordinal) &&
               memcpy((void *)(uintptr_t)copy->address, (void *)(uintptr_t)from, bytes);
    g_auto(DeviceVisit) visit = device_visit(ordinal);
    return !visit.status && copy_reserve(copy, bytes, ordinal) &&
           !device_copy_now((void *)copy->address, (void *)from, bytes, NULL);
}

// False if there is no room for a copy.
static bool hold(Animation *animation, const Operand *operand, const char *plot) {
    uint64_t low, bytes;
    view_span(&operand->view, &low, &bytes);
    animation->held = *operand;
    animation->plot = g_intern_string(plot);
    animation->is_held = !bytes || copy_take(&animation->copy, low, bytes, operand->ordinal);
    animation->held.view.base += animation->copy.address - low;
    return animation->is_held;
}

static bool draw(Animation *animation, const Operand *operand, const char *plot, Error *err) {
    int64_t start_us = g_get_monotonic_time();
    animation->is_held = false;
    bool ok = preview_show(operand, 1, plot, false, animation->id, err);
    int64_t end_us = g_get_monotonic_time();
    animation->next_us =
        end_us + CLAMP((end_us - start_us) * GAP_PER_DRAWING, SHORTEST_GAP_US, LONGEST_GAP_US);
    return ok;
}

static void animation_free(void *data) {
    Animation *animation = data;
    copy_release(&animation->copy);
    g_free(animation->id);
    g_free(animation);
}

// The variable tells apart two calls on one line.
static Animation *find_animation(const char *file, int line, const char *variable,
                                 const char *plot) {
    if (!animations)
        animations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, animation_free);
    g_autofree char *key = g_strdup_printf("%s:%d %s %s", file, line, variable, plot);
    Animation *animation = g_hash_table_lookup(animations, key);
    if (!animation) {
        animation = g_new0(Animation, 1);
        animation->id = g_uuid_string_random();
        g_hash_table_insert(animations, g_steal_pointer(&key), animation);
    }
    return animation;
}

static const char *variable_at(const volatile void *address) {
    const char *name = variables_holding((uintptr_t)address).name;
    return name ? name : g_intern_string("");
}

static bool show_frame(IcudaOperand *given, const char *plot, const IcudaCall *call, Error *err) {
    if (!g_strv_contains(
            (const char *[]){"", "line", "hist", "heat", "image", "scatter", "bar", NULL}, plot))
        return error_set(err, ERROR_USAGE,
                         "icuda::show: the plot is line, hist, heat, image, scatter or bar");
    const char *variable = variable_at(call->argument);
    const Allocation *allocation = memory_find((uintptr_t)given->address);
    given->label = *variable                           ? variable
                   : allocation && allocation->name[0] ? g_intern_string(allocation->name)
                                                       : "array";
    Operand operand;
    if (!operand_resolve(given, &operand, err))
        return false;
    Animation *animation = find_animation(call->file, call->line, variable, plot);
    return (g_get_monotonic_time() < animation->next_us && hold(animation, &operand, plot)) ||
           draw(animation, &operand, plot, err);
}

void icuda_show_frame(IcudaOperand operand, const char *plot, IcudaCall call) {
    Error err = {0};
    if (!show_frame(&operand, plot ? plot : "", &call, &err))
        running_fail(&err);
}

bool animation_finish_all(Error *err) {
    g_autoptr(GHashTable) all = g_steal_pointer(&animations);
    g_autoptr(GList) list = all ? g_hash_table_get_values(all) : NULL;
    for (GList *link = list; link && !api_device_is_lost(); link = link->next) {
        Animation *animation = link->data;
        if (animation->is_held && !draw(animation, &animation->held, animation->plot, err))
            return false;
    }
    return true;
}
