#include "runtime/worker/leaks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/arrays/access.h"
#include "runtime/base/variables.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"
#include "runtime/worker/statics.h"

enum {
    CHUNK_WORDS = 1 << 16,
    UNKNOWN_OBJECT_BYTES = 256,
    PLACES_SHOWN = 10,
    LOWEST_ADDRESS = 1 << 16
};
#define MOST_BYTES_SEARCHED (UINT64_C(1) << 30)
#define USER_ADDRESS_END (UINT64_C(1) << 48)

typedef struct {
    uint64_t address, bytes;
} HostRange;

typedef struct {
    GHashTable *suspects; // The new allocations that have not been reached.
    GHashTable *seen;     // Allocations, and host addresses.
    GArray *host;         // HostRanges, and
    GPtrArray *device;    // allocations, that are still to be searched.
    int own_memory;       // Reading through this fails where a load would crash.
    uint64_t bytes_left;
    uint64_t *words;
} Search;

static bool may_hold_pointers(const Allocation *allocation) {
    const ArrayLayout *layout = &allocation->layout;
    return allocation->kind != ALLOCATION_INTERNAL &&
           (!layout->type[0] || layout->element_size >= sizeof(void *));
}

static void reach(Search *search, const Allocation *allocation) {
    g_hash_table_remove(search->suspects, allocation);
    if (g_hash_table_add(search->seen, (void *)allocation) && may_hold_pointers(allocation))
        g_ptr_array_add(search->device, (void *)allocation);
}

// malloc keeps a block's size, with three flags, in the word before it. Before an array from new[]
// that word may be its length, with the size before that.
static void reach_host(Search *search, uint64_t address) {
    uint64_t before[2];
    if (address % sizeof address || g_hash_table_contains(search->seen, (void *)address) ||
        pread(search->own_memory, before, sizeof before, (off_t)(address - sizeof before)) <= 0)
        return;
    g_hash_table_add(search->seen, (void *)address);
    bool has_length = address % 16;
    uint64_t size = before[!has_length] & ~UINT64_C(7), header = has_length ? 16 : 8;
    bool is_block = size > header && size % 16 == 0 && size < MOST_BYTES_SEARCHED;
    HostRange range = {address, is_block ? size - header : UNKNOWN_OBJECT_BYTES};
    g_array_append_val(search->host, range);
}

static void follow(Search *search, size_t count, bool from_host) {
    for (size_t i = 0; i < count; i++) {
        uint64_t word = search->words[i];
        if (word < LOWEST_ADDRESS || word >= USER_ADDRESS_END)
            continue;
        const Allocation *allocation = memory_find(word);
        if (allocation || (allocation = memory_find(word - 1))) // Or just past its end.
            reach(search, allocation);
        else if (from_host)
            reach_host(search, word);
    }
}

static bool spend(Search *search, uint64_t bytes) {
    return !__builtin_sub_overflow(search->bytes_left, bytes, &search->bytes_left);
}

static bool search_host(Search *search, HostRange range) {
    if (!spend(search, range.bytes))
        return false;
    for (uint64_t done = 0; done < range.bytes;) {
        size_t wanted = MIN(range.bytes - done, CHUNK_WORDS * sizeof(uint64_t));
        ssize_t got =
            pread(search->own_memory, search->words, wanted, (off_t)(range.address + done));
        if (got <= 0)
            break;
        follow(search, (size_t)got / sizeof(uint64_t), true);
        done += (uint64_t)got;
    }
    return true;
}

static bool search_device(Search *search, const Allocation *allocation) {
    Error ignored = {0};
    bool ok = spend(search, allocation->size);
    for (uint64_t done = 0; ok && done < allocation->size;) {
        size_t bytes = MIN(allocation->size - done, CHUNK_WORDS * sizeof(uint64_t));
        if ((ok = access_read(search->words, allocation->address + done, bytes, &ignored)))
            follow(search, bytes / sizeof(uint64_t), false);
        done += bytes;
    }
    error_clear(&ignored);
    return ok;
}

// False if it could not be finished.
static bool search_all(Search *search) {
    bool ok = search->own_memory >= 0;
    guint next_host = 0, next_device = 0;
    while (ok && g_hash_table_size(search->suspects)) {
        if (next_host < search->host->len)
            ok = search_host(search, g_array_index(search->host, HostRange, next_host++));
        else if (next_device < search->device->len)
            ok = search_device(search, search->device->pdata[next_device++]);
        else
            break;
    }
    return ok;
}

static void add_static(void *data, void *bytes, void *ranges) {
    g_array_append_vals(ranges, &(HostRange){(uintptr_t)data, GPOINTER_TO_SIZE(bytes)}, 1);
}

static void add_variables(Search *search) {
    statics_for_each(add_static, search->host);
    g_autoptr(GArray) variables = variables_list();
    ARRAY_EACH (const Variable, variable, variables) {
        HostRange range = {variable->address, variable->size};
        g_array_append_val(search->host, range);
    }
}

typedef struct {
    const char *where;
    uint64_t bytes, count;
} Leak;

// One line for each place, since a loop may leak thousands.
static void tell(const GPtrArray *live, GHashTable *leaked) {
    Leak leaks[PLACES_SHOWN + 1] = {[PLACES_SHOWN] = {"other places", 0, 0}};
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (!g_hash_table_contains(leaked, allocation))
            continue;
        Leak *leak = leaks;
        while (leak < leaks + PLACES_SHOWN && leak->where &&
               !g_str_equal(leak->where, allocation->where))
            leak++;
        *leak = (Leak){leak->where ? leak->where : allocation->where,
                       leak->bytes + allocation->size, leak->count + 1};
    }
    fputs(
        "This cell leaks device memory that no variable leads to (%free --unnamed releases it):\n",
        stderr);
    for (const Leak *leak = leaks; leak <= leaks + PLACES_SHOWN && leak->count; leak++) {
        g_autofree char *bytes = text_bytes(leak->bytes);
        fprintf(stderr, "  %s in %" PRIu64 " allocation%s%s%s\n", bytes, leak->count,
                text_plural(leak->count), *leak->where ? " made at " : "", leak->where);
    }
}

void leaks_report(uint64_t mark) {
    g_autoptr(GPtrArray) live = memory_list();
    g_autoptr(GPtrArray) device = g_ptr_array_new();
    g_autoptr(GArray) host = g_array_new(false, false, sizeof(HostRange));
    g_autoptr(GHashTable) suspects = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autofree uint64_t *words = g_new(uint64_t, CHUNK_WORDS);
    Search search = {suspects,
                     seen,
                     host,
                     device,
                     open("/proc/self/mem", O_RDONLY | O_CLOEXEC),
                     MOST_BYTES_SEARCHED,
                     words};
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (allocation_is_variable(allocation))
            reach(&search, allocation);
        else if (allocation->serial > mark && allocation->kind != ALLOCATION_INTERNAL &&
                 allocation->kind != ALLOCATION_PINNED)
            g_hash_table_add(suspects, (void *)allocation);
    }
    add_variables(&search);
    if (!search_all(&search) && g_hash_table_size(suspects))
        fputs("The search for leaks is partial: there is too much memory to look through.\n",
              stderr);
    else if (g_hash_table_size(suspects))
        tell(live, suspects);
    if (search.own_memory >= 0)
        close(search.own_memory);
}
