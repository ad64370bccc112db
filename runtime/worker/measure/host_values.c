#include "runtime/worker/measure/host_values.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/variables.h"
#include "runtime/memory/arena.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

enum { WORD = sizeof(uint64_t), SMALL_BYTES = 4096 };

typedef struct {
    const char *name;
    char *storage;
    size_t size, copy_offset;
    bool only_numbers, was_changed, is_changed, stays;
} Value;

struct HostValues {
    Frame frame;
    uint64_t last_serial;
    bool is_inherited; // From an earlier worker, whose host addresses are mapped no more.
    size_t count;
    Value at[]; // The frame is the last. Their copies follow.
};

static char *copy_of(const Value *value) {
    return (char *)value + value->copy_offset;
}

static void add_value(GArray *list, Variable variable) {
    Value value = {variable.name, (char *)variable.address, variable.size,
                   .only_numbers = variable.only_numbers};
    if (variable.name && !variable.has_destructor)
        g_array_append_val(list, value);
}

static GArray *list_values(Frame frame, const RunSpec *run) {
    GArray *list = g_array_new(false, false, sizeof(Value));
    if (run) {
        LIST_EACH (Binding, binding, run->bindings)
            add_value(list, variables_find(binding->name));
    } else {
        g_autoptr(GArray) all = variables_list();
        ARRAY_EACH (const Variable, variable, all)
            add_value(list, *variable);
    }
    Value locals = {.name = "", .storage = frame.low, .size = (size_t)(frame.high - frame.low)};
    return g_array_append_val(list, locals);
}

size_t host_values_size(Frame frame, const RunSpec *run) {
    g_autoptr(GArray) list = list_values(frame, run);
    size_t bytes = sizeof(HostValues);
    for (guint i = 0; i < list->len; i++)
        bytes += sizeof(Value) + round_up(g_array_index(list, Value, i).size, WORD);
    return bytes;
}

HostValues *host_values_save(void *room, Frame frame, const RunSpec *run) {
    g_autoptr(GArray) list = list_values(frame, run);
    HostValues *values = room;
    *values = (HostValues){frame, memory_last_serial(), false, list->len};
    char *copy = (char *)(values->at + list->len);
    for (guint i = 0; i < list->len; i++) {
        Value *value = &values->at[i];
        *value = g_array_index(list, Value, i);
        value->copy_offset = (size_t)(copy - (char *)value);
        if (value->size)
            memcpy(copy, value->storage, value->size);
        copy += round_up(value->size, WORD);
    }
    return values;
}

static uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bool looks_like_address(uint64_t word) {
    return word >> 40 && !(word >> 47);
}

static bool is_address(uint64_t word) {
    unsigned char is_resident;
    void *page = (void *)(uintptr_t)(word - word % (uint64_t)getpagesize());
    return looks_like_address(word) && mincore(page, 1, &is_resident) == 0;
}

bool host_values_is_foreign_address(uint64_t word) {
    return !arena_holds((void *)(uintptr_t)word) && !memory_find(word) && is_address(word);
}

// Whether it leads to memory that was there before the timed code ran, and still is.
static bool is_lasting(const HostValues *values, uint64_t word) {
    const Allocation *allocation = memory_find(word);
    return allocation ? allocation->serial <= values->last_serial
                      : arena_holds((void *)(uintptr_t)word);
}

// An address that has only moved to another variable, as in a swap, has not been freed.
static bool has_moved(const HostValues *values, uint64_t word) {
    for (const Value *value = values->at; value < values->at + values->count; value++) {
        size_t size = value->is_changed && !value->only_numbers ? value->size : 0;
        for (size_t at = 0; at + WORD <= MIN(size, SMALL_BYTES); at += WORD)
            if (word_at(value->storage + at) == word)
                return true;
    }
    return false;
}

// Nothing tells the types of locals, so only a change within a number's or a pointer's length of
// one's start is known not to lie inside an object.
static bool starts_local(const Frame *frame, const char *word) {
    for (size_t i = 0; i < frame->named_count; i++)
        if (frame->named[i] - (uintptr_t)word < WORD)
            return true;
    return false;
}

static bool can_undo(const HostValues *values, const Value *value) {
    for (size_t at = 0; !value->only_numbers && at + WORD <= value->size; at += WORD) {
        uint64_t old = word_at(copy_of(value) + at), now = word_at(value->storage + at);
        if (old == now)
            continue;
        if (value->storage == values->frame.low &&
            !starts_local(&values->frame, value->storage + at))
            return false;
        if (is_lasting(values, old))
            continue;
        if (values->is_inherited && looks_like_address(old))
            return false;
        if (is_address(old) ? !has_moved(values, old) : !is_lasting(values, now) && is_address(now))
            return false;
    }
    return true;
}

void host_values_restore(HostValues *values, bool is_thorough) {
    Value *end = values->at + values->count;
    for (Value *value = values->at; value < end; value++) {
        bool is_watched = is_thorough || value->was_changed || value->size <= SMALL_BYTES;
        value->is_changed = is_watched && value->size && !value->stays &&
                            memcmp(value->storage, copy_of(value), value->size) != 0;
        value->was_changed |= value->is_changed;
    }
    for (Value *value = values->at; value < end; value++)
        value->stays |= value->is_changed && !can_undo(values, value);
    for (Value *value = values->at; value < end; value++)
        if (value->is_changed && !value->stays)
            memcpy(value->storage, copy_of(value), value->size);
}

void host_values_put_back(const HostValues *values) {
    for (const Value *value = values->at; value < values->at + values->count; value++)
        if (variables_holding((uintptr_t)value->storage).name && value->size)
            memcpy(value->storage, copy_of(value), value->size);
}

// The frame went with that worker, and so did the variables that held its addresses.
void host_values_recover(HostValues *values) {
    values->count--;
    values->is_inherited = true;
    for (Value *value = values->at; value < values->at + values->count; value++)
        value->stays |= !variables_holding((uintptr_t)value->storage).name;
    host_values_restore(values, true);
}

void host_values_list_stayed(const HostValues *values, GPtrArray *names) {
    for (const Value *value = values->at; value < values->at + values->count; value++)
        if (value->stays)
            g_ptr_array_add(names, (void *)value->name);
}
